"""Flat topics: LDA."""
