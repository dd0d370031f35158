"""Inference for new documents: in batches on an accelerator, or in compiled loops on the CPU."""
