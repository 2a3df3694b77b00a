"""The multilingual encoder, under both the value finder of other languages and the NLU model."""
