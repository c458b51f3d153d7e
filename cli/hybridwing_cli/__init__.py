"""The hybridwing command."""
