"""Readers of articles, which keep their sentences apart."""
