"""How the multilingual encoder and the NLU prior that ship were trained."""
