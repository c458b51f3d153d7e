"""From evidence to a score, and from a score to a flag."""
