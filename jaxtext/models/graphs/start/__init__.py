"""The search, on the host, for the state in which a GraphLDA chain starts."""
