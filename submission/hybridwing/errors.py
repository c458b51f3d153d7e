"""Errors whose message is meant for the user."""


class HybridwingError(ValueError):
    """Bad input, with its cause."""


class PhotoError(HybridwingError):
    """A photo that cannot be read or judged. Its message becomes the photo's status."""
