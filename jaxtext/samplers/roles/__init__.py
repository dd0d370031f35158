"""Samplers for the roles of sentences."""
