"""What a random walk tells, and how well a listener learns it. `walk_kernel.py` does the work."""

from melograph.measures.definitions.measure import PAPER, Measure, register

register(
    Measure(
        name="entropy",
        meaning="information of one step of a random walk",
        values=lambda walks: walks.solved.entropy,
        unit="bits",
        reference=f"{PAPER}, Eq. 2",
        headline=True,
    )
)
register(
    Measure(
        name="kl_divergence",
        meaning="error of the network that a listener infers",
        values=lambda walks: walks.solved.divergence,
        unit="bits",
        reference=f"{PAPER}, Eq. 8",
        headline=True,
    )
)
register(
    Measure(
        name="perceived_information",
        meaning="entropy plus divergence",
        values=lambda walks: walks.solved.entropy + walks.solved.divergence,
        unit="bits",
        reference=f"{PAPER}, Sec. IV",
        in_null_summary=False,
    )
)
