"""Exact note lengths."""

from fractions import Fraction

from melograph._util.errors import ReadError

# Ticks to a quarter note. Lengths that it does not divide are fractions until the piece is finished.
QUARTER = 20160
WHOLE = 4 * QUARTER

Ticks = int | Fraction


def scaled(ticks: Ticks, numerator: Ticks, denominator: Ticks) -> Ticks:
    """`ticks * numerator / denominator`, as a plain integer where it is one.

    >>> scaled(QUARTER, 2, 3), scaled(1, 1, 11)
    (13440, Fraction(1, 11))
    """
    if not denominator:
        raise ReadError("a length is divided by zero")
    whole, rest = divmod(ticks * numerator, denominator)
    return Fraction(ticks * numerator, denominator) if rest else whole


def dotted(ticks: Ticks, dots: int) -> Ticks:
    if dots > 8:
        raise ReadError(f"a note has {dots} dots")
    return scaled(ticks, (2 << dots) - 1, 1 << dots)
