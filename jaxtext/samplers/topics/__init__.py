"""Samplers for LDA."""
