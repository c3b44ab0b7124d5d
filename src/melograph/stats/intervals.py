"""Confidence intervals for a share."""

from scipy.special import betaincinv

# What a 95% interval leaves out on each side.
TAIL = 0.025


def exact_interval(successes: float, trials: float) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval for the chance of success. The counts need not be whole.

    >>> [round(end, 4) for end in exact_interval(10, 10)] == [round(0.025**0.1, 4), 1]
    True
    """
    failures = trials - successes
    low = betaincinv(successes, failures + 1, TAIL) if successes > 0 else 0
    high = betaincinv(successes + 1, failures, 1 - TAIL) if failures > 0 else 1
    return float(low), float(high)
