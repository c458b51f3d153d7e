"""Every command as a function. Paths may be strings, and results come back as values."""

import lazy_loader

# __init__.pyi lists them. Each is imported once it is needed, so the light ones never wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
