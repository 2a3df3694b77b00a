"""Meta-learned NLU: the model that learns from very little, and the accurate one given plenty."""
