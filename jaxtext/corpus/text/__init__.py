"""From texts to tokens: the tokeniser and the vocabulary."""
