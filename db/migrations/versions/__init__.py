"""One file for each format of the store, oldest first."""
