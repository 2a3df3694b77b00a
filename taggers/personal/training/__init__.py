"""Training the detector of personal data, on corpora and on model-written text."""
