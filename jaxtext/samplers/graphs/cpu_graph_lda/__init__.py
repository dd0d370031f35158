"""GraphLDA in the numba engine: the twin of ``graph_lda``, with the topics integrated out."""
