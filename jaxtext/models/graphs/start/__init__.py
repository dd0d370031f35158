"""Finding, on the host, the state in which a GraphLDA chain starts."""
