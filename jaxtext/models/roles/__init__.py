"""Models of the roles of sentences."""
