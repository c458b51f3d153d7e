"""Teaching the wing finder."""
