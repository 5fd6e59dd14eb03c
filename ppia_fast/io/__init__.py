"""From files, as people download and save them, to named tables."""

import lazy_loader

# Lazy, so that writing a result or showing --help does not load the readers.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
