"""The options of layers, which several commands share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import melograph as mg
from melograph._util.errors import refuse
from melograph.choices import Between


def layering(
    layers: str | None,
    coupling: float | None,
    between: Between | None,
    options: dict[str, Any],
    *,
    spell: bool = False,
) -> Callable[[mg.Corpus], Any]:
    """Check these options, and give the function that turns a corpus into what they ask for: itself, without `layers`.

    With `layers`, the `options` that choose and name the notes are used up here, and removed.
    """
    if layers is None:
        refuse("needs `layers`", coupling=coupling, between=between)
        return lambda corpus: corpus

    from melograph.features.layers import check_layers

    of_notes = {name: options.pop(name, None) for name in ("view", "lines")}
    check_layers(layers, coupling, between, **of_notes)
    of_notes |= {"preset": options.get("preset"), "chords": options.get("order", 1) == 1, "spell": spell}
    return lambda corpus: mg.layered(corpus, layers, coupling=coupling, between=between, **of_notes)
