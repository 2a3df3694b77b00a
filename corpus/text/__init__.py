"""Words, known values and languages of a text."""
