"""Plots, as matplotlib figures."""
