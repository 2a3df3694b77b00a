"""`Project`, and the command line and pages on top of it."""
