"""Breeding crosses from pure plates, for training and for `adapt`."""
