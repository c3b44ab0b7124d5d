"""What is fitted to a timeline: slopes, smooth curves, change points, and the rise and fall of edges."""

import numpy as np
import polars as pl
from scipy.interpolate import CubicSpline
from scipy.sparse import coo_array

from melograph._util.arrays import Array, distinct, ratio, representatives, row_keys
from melograph._util.errors import MelographError
from melograph._util.seeds import generator
from melograph.comparison.timeline import Timeline
from melograph.graphs.graphs import Graphs
from melograph.graphs.layout import display_names
from melograph.stats.groups import false_discovery_rates
from melograph.stats.intervals import SIGNIFICANCE, Estimate

DECADE = 10
# The curve is a natural cubic spline with a knot for every so many units or dates, and at most the third number.
_UNITS_A_KNOT = 5
_DATES_A_KNOT = 2
_MOST_KNOTS = 5
_CURVE_POINTS = 41
# A change point leaves this share of the weight, and so many units, on either side.
_SHARE_ON_A_SIDE = 0.15
_UNITS_ON_A_SIDE = 3
_MOST_CANDIDATES = 60
_MOST_CHANGES = 3
# An edge is tested if this share of the works have it. Only the most widespread are, which bounds the memory.
_SHARE_WITH_AN_EDGE = 0.1
_MOST_EDGES = 1000

_CHANGE_COLUMNS = pl.Schema(
    {"measure": pl.String, "time": pl.Float64, "kind": pl.String, "size": pl.Float64, "p": pl.Float64}
)


def _decades(timeline: Timeline) -> Array:
    return (timeline.times[:, None] - timeline.times.mean()) / DECADE  # type: ignore[no-any-return]


def slopes(timeline: Timeline, values: Array) -> Estimate:
    """The change a decade in each column of `values`, which has a row for each work."""
    design = timeline.design(_decades(timeline))
    contrast = design.contrasts(np.ones((1, 1)))
    if not design.is_estimable(contrast[0]):
        raise MelographError("the columns of `adjust` tell each work's date, so no trend is left to measure")
    return Estimate(*(part[0] for part in design.estimate(contrast, timeline.centred(values))))


def slopes_between(timeline: Timeline, values: Array) -> Estimate:
    """The change a decade from one group's mean date to another's. NaN if the groups are too few, or contemporary."""
    design = timeline.design_between()
    if design is not None and design.is_estimable((contrast := design.contrasts(np.full((1, 1), DECADE)))[0]):
        return Estimate(*(part[0] for part in design.estimate(contrast, values)))
    return Estimate(*np.full((len(Estimate._fields), values.shape[1]), np.nan))


def curves(timeline: Timeline, values: Array, measures: list[str]) -> pl.DataFrame:
    """`Trend.curves`."""
    moments = np.unique(timeline.times[timeline.varies])
    n_knots = min(timeline.n_units // _UNITS_A_KNOT, len(moments) // _DATES_A_KNOT, _MOST_KNOTS)
    knots = np.quantile(moments, np.linspace(0, 1, max(n_knots, 2)))
    # One spline for each knot but the first, which is 1 there and 0 at the others.
    splines = CubicSpline(knots, np.eye(len(knots))[:, 1:], bc_type="natural")
    terms = splines(timeline.times)
    usual = timeline.mean(terms)
    grid = np.linspace(moments[0], moments[-1], _CURVE_POINTS)

    design = timeline.design(terms - usual)
    contrasts = design.contrasts(np.column_stack((splines(grid) - usual, np.ones(len(grid)))))
    found = design.estimate(contrasts, timeline.centred(values))
    level = timeline.mean(values) if timeline.absorbs else 0
    columns = {
        "measure": np.repeat(measures, len(grid)),
        "time": np.tile(grid, len(measures)),
        "value": (found.value + level).T.ravel(),
        "ci_low": (found.low + level).T.ravel(),
        "ci_high": (found.high + level).T.ravel(),
    }
    return pl.DataFrame(columns).fill_nan(None)


def change_points(timeline: Timeline, values: Array, measures: list[str], seed: int) -> pl.DataFrame:
    """`Trend.changes`. The best candidate is always listed, and further ones while they are significant."""
    moments = _candidates(timeline)
    since = (timeline.times[:, None] - moments) / DECADE
    candidates = np.hstack((since > 0, np.maximum(since, 0)))
    centred = timeline.centred(candidates)
    rows = []
    for measure, outcome in zip(measures, timeline.centred(values).T, strict=True):
        terms = _decades(timeline)
        rng = generator(seed, measure, "change points")
        for n_found in range(_MOST_CHANGES):
            best = timeline.design(terms).best_term(centred, outcome, rng)
            is_clear = best.p < SIGNIFICANCE
            if is_clear or not (n_found or np.isnan(best.p)):
                kind, place = divmod(best.place, len(moments))
                rows.append((measure, moments[place], ("step", "bend")[kind], best.coefficient, best.p))
            if not is_clear:
                break
            terms = np.column_stack((terms, candidates[:, best.place]))
    return pl.DataFrame(rows, _CHANGE_COLUMNS, orient="row")


def _candidates(timeline: Timeline) -> Array:
    """The moments, each between two dates, that have enough on either side."""
    times = timeline.times[timeline.varies]
    moments, moment = np.unique(times, return_inverse=True)
    weights = timeline.weights[timeline.varies]
    share_before = np.cumsum(np.bincount(moment, weights)) / weights.sum()
    spans = pl.DataFrame({"unit": timeline.clusters[timeline.varies], "time": times}).group_by("unit")
    earliest = np.sort(spans.min()["time"])[_UNITS_ON_A_SIDE - 1]
    latest = np.sort(spans.max()["time"])[-_UNITS_ON_A_SIDE]

    between = (moments[:-1] + moments[1:]) / 2
    is_inside = np.abs(share_before[:-1] - 0.5) <= 0.5 - _SHARE_ON_A_SIDE
    usable = between[is_inside & (between > earliest) & (between < latest)]
    every = -(-len(usable) // _MOST_CANDIDATES)
    return usable[:: max(every, 1)]  # type: ignore[no-any-return]


def edge_trends(timeline: Timeline, graphs: Graphs) -> pl.DataFrame:
    """`Trend.edges`, from the graph of each piece on the timeline."""
    # The same node in different graphs gets one number, and so does the same edge.
    node = distinct(row_keys(*(graphs.contexts + 1).T))[1]
    edge_keys, edge = distinct(row_keys(node[graphs.sources], node[graphs.targets], graphs.is_between))
    owners = graphs.owners[graphs.sources]
    shares = ratio(graphs.counts, graphs.per_graph(graphs.counts)[owners])
    of_works = timeline.of_works(coo_array((shares, (owners, edge)), (len(graphs), len(edge_keys))).tocsr())

    n_works = (of_works > 0).sum(axis=0)
    widespread = np.argsort(-n_works, kind="stable")[:_MOST_EDGES]
    tested = widespread[n_works[widespread] >= _SHARE_WITH_AN_EDGE * timeline.works.height]
    values = of_works[:, tested].toarray()  # type: ignore[attr-defined]
    found = slopes(timeline, values)

    example = representatives(edge, len(edge_keys))[tested]
    named = np.zeros(len(node), bool)
    named[graphs.sources[example]] = True
    named[graphs.targets[example]] = True
    names = pl.Series(display_names(graphs.keep(nodes=named)), dtype=pl.String)
    place = np.cumsum(named) - 1
    columns = {
        "source": names[place[graphs.sources[example]]],
        "target": names[place[graphs.targets[example]]],
        **({} if graphs.layering is None else {"between_layers": graphs.is_between[example]}),
        "share": timeline.mean(values),
        "slope": found.value,
        "ci_low": found.low,
        "ci_high": found.high,
        "p": found.p,
        "q": false_discovery_rates(found.p),
    }
    # The change that an edge's interval vouches for. By slope alone, the noisiest edges would lead.
    assured = pl.max_horizontal("ci_low", 0) + pl.min_horizontal("ci_high", 0)
    table = pl.DataFrame(columns).fill_nan(None)
    return table.sort(assured, "slope", "source", "target", descending=True)
