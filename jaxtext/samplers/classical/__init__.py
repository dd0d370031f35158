"""The sampler of Naive Bayes's missing labels."""
