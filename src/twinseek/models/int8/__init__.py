"""The fast runtime: numba kernels that run dense layers in 8-bit integers, on x86-64."""
