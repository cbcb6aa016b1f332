"""Ranking over what a caller can see: text analysis, vectors and their fusion."""

import os

# Both libraries report usage by default, and read these as they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
