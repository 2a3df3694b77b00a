"""Induction, review and batch labelling: plain functions over records."""
