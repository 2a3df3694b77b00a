"""Semantic frames and dependency parses of English turns."""
