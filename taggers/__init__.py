"""Models that label one turn."""

import os

# Both libraries report their use to their makers by default, and read these as they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
