"""How hard the random tests try. `make stress` sets STRESS_SEED, and they then run for longer."""

import os

from hypothesis import HealthCheck, Phase, seed, settings

IS_LONG = "STRESS_SEED" in os.environ
SEED = int(os.environ.get("STRESS_SEED", "0"))


def fuzzed(examples=100):
    """Settings for a property: the same examples every time, or ten times as many from the seed."""
    chosen = settings(
        max_examples=examples * (10 if IS_LONG else 1),
        # Shrinking an input that is slow to parse takes many minutes.
        phases=[Phase.explicit, Phase.generate] if IS_LONG else tuple(Phase),
        report_multiple_bugs=False,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )
    return lambda test: seed(SEED)(chosen(test))
