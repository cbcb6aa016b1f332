"""The models: turning text into vectors, and reranking hits."""

import os

# Both libraries report usage by default, and read these as they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
