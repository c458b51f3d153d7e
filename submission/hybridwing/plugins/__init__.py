"""A user's own rules, heads, backbones and methods, beside ours."""
