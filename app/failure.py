"""The error that an operator reads."""


class ServiceError(Exception):
    """The service cannot be started, found or stopped. The message is one line that says what to do."""
