"""The token sweep compiled by numba for CPUs."""
