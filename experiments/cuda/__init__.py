"""The CUDA kernels with no GPU: run on a CPU, or compiled for a device that is not there."""
