"""Inference for new documents: in batches on an accelerator, or one by one on the CPU."""
