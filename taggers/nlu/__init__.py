"""Meta-learned NLU."""
