"""Error rates on a real corpus: planning labels, and predictive checks."""
