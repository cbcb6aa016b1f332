"""The operations as an A2A agent, in versions 0.3 and 1.0."""

import logging
import os

# Read when the SDK is imported. Its own tracing costs a quarter of a call, even with nobody listening.
os.environ.setdefault("OTEL_INSTRUMENTATION_A2A_SDK_ENABLED", "false")

# The SDK reports each caller's mistake as an error of the service, and quotes the message.
logging.getLogger("a2a").setLevel(logging.CRITICAL)
