"""The models: turning text into vectors, and reranking hits."""

import os

# onnxruntime and huggingface_hub send telemetry unless these are set before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
