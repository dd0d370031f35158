"""The pooled start of LDA and Author-Topic. It only chooses where the exact chains begin."""
