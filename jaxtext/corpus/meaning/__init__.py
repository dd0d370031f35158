"""Documents as vectors of meaning: encoders, their cache, and what a corpus holds."""
