"""Inference for batches of new documents, on an accelerator."""
