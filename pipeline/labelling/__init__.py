"""A tagger together with the decisions: what gives a turn its labels."""
