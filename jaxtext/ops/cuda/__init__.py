"""Kernels in CUDA C++ that XLA launches itself, inside a compiled program."""
