"""The project store: tables, queries and migrations."""
