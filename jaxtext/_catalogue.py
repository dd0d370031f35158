"""The models' names in run files and on the command line, with their public classes."""

MODELS = {
    "lda": "LDA",
    "author-topic": "AuthorTopic",
    "author": "AuthorModel",
    "naive-bayes": "NaiveBayes",
    "lsa": "LSA",
    "sent-lda": "SentLDA",
    "multicorpus-lda": "MulticorpusLDA",
    "dmr": "DMR",
    "role-tagger": "RoleTagger",
    "graph-lda": "GraphLDA",
    "hlda": "HLDA",
    "hpam": "HPAM",
}
SENTENCE_MODELS = "sent-lda", "multicorpus-lda", "dmr", "role-tagger"
QUOTATIONS = "masked", "verbatim", "none"
