"""Feature kernels behind one interface: Numba on the CPU, CuPy on the GPU."""
