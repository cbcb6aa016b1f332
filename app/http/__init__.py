"""The HTTP server, and what a request passes before it reaches a protocol: guards, sign-in and limits."""
