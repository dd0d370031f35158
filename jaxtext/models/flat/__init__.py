"""What LDA and Author-Topic share: a fixed number of topics, on the token sweep."""
