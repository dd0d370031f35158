"""The author models on NIPS."""
