"""What each command draws when `-o` names a figure. The layouts are in `plots/layouts.py`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _figure(result: Any, **options: Any) -> Figure:
    # Matplotlib loads only if a figure is drawn.
    from melograph.plots.layouts import figure

    return figure(result, **options)


analysis = comparison = profile = modes = _figure


def graphs(graphs: Any, kind: str | None) -> Figure:
    return _figure(graphs, plot=kind)


def rolls(table: Any, plot: Any) -> Figure:
    return _figure(table)


def kinship(corpus: Any, result: Any, features: str | None) -> Figure:
    return _figure(result, corpus=corpus, features=features)
