"""The models that learn from decisions, and teach the CNN tagger."""
