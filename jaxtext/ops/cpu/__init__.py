"""Vectors, random numbers and threads for the loops that numba compiles."""
