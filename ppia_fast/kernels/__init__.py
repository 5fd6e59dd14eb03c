"""Feature kernels behind one interface: Numba on the CPU, CuPy on the GPU."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
