"""Hypothesis settings for tests that take a history in a real tenant."""

import os

from hypothesis import HealthCheck, Phase, settings


def seeded(examples):
    """The same examples on every run. `PROPERTY_ROUNDS=20` takes twenty times as many."""
    return settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=examples * int(os.environ.get("PROPERTY_ROUNDS", 1)),
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
