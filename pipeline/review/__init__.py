"""The review queue: which question to ask, and what its answer establishes."""
