"""Models that label one turn."""
