"""JSON in and out, the same way on every protocol: decoding arguments, and encoding replies and errors."""
