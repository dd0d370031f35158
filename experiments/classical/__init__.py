"""Naive Bayes and LSA on news."""
