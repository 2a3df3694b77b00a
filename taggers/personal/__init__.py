"""The learnt detector of personal data."""
