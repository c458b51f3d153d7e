"""Teaching a model a user's own subspecies."""
