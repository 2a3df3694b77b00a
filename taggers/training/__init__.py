"""How the shipped encoder weights are trained."""
