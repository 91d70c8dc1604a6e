"""Facts into words by rule: what to say, how a relation reads, and the sentences."""
