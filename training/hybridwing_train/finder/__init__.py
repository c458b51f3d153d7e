"""Training the wing finders."""
