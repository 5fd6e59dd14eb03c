"""The ellipsoidFN linear program, on arrays."""

import lazy_loader

# Lazy, so that the command line can read `options` without loading NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
