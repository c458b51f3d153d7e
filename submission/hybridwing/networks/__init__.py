"""Parts that the methods are built from."""
