"""Typed records, and the readers and writers of dialogue files."""
