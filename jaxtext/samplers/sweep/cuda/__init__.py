"""The fused token sweep of NVIDIA GPUs."""
