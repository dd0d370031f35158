"""Samplers for the Author-Topic model and the author model."""
