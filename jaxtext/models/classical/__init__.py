"""Models that need no chains: Naive Bayes and LSA."""
