"""Notations that a reader and a writer share."""
