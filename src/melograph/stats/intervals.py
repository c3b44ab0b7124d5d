"""Confidence intervals for a share."""

from scipy.special import betaincinv


def exact_interval(successes: float, trials: float) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval.

    >>> [round(end, 4) for end in exact_interval(10, 10)] == [round(0.025**0.1, 4), 1]
    True
    """
    low = betaincinv(successes, trials - successes + 1, 0.025) if successes > 0 else 0
    high = betaincinv(successes + 1, trials - successes, 0.975) if successes < trials else 1
    return float(low), float(high)
