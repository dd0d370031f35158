"""The ways to compute an error: sums, integrals and sampling."""
