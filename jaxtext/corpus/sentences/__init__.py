"""Articles as sentences: splitting prose, and where each sentence stands."""
