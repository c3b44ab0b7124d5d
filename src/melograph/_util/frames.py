"""Tables as users bring them: from Polars or from pandas."""

from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from melograph._util.errors import UsageError

if TYPE_CHECKING:
    import pandas

Frame: TypeAlias = "pl.DataFrame | pandas.DataFrame"


def is_frame(value: object) -> bool:
    """Whether this is a Polars or a pandas frame. pandas is optional, so it is not imported to find out."""
    return any(kind.__name__ == "DataFrame" for kind in type(value).__mro__)


def as_polars(frame: Frame) -> pl.DataFrame:
    """A Polars frame with the same columns. Each named level of a pandas index becomes a column too.

    Unlike `pl.from_pandas`, this needs no Arrow.

    >>> import pandas
    >>> as_polars(pandas.DataFrame({"piece": ["a"], "pitch": [60]}).set_index("piece")).rows()
    [('a', 60)]
    """
    if isinstance(frame, pl.DataFrame):
        return frame
    if not is_frame(frame):
        raise UsageError(f"this takes a Polars or pandas table, not a {type(frame).__name__}")

    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [(name, frame.index.get_level_values(name)) for name in levels]
    columns += list(frame.items())
    names = [str(name) for name, _ in columns]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise UsageError(f"the table has two columns called {repeated}")
    return pl.DataFrame([_series(str(name), values) for name, values in columns])


def unnamed_groups(frame: Frame) -> pl.Series | None:
    """The group of each row, if a pandas index plainly groups the rows but has no name.

    That is the outer level of several, as `pandas.concat` makes from a dict; or text that repeats.
    """
    if isinstance(frame, pl.DataFrame) or frame.index.names[0] is not None:
        return None
    outer = frame.index.get_level_values(0)
    is_repeated_text = outer.dtype.kind == "O" and outer.has_duplicates
    return _series("", outer) if frame.index.nlevels > 1 or is_repeated_text else None


def _series(name: str, values: Any) -> pl.Series:
    array = values.to_numpy()
    if array.dtype.kind in "biuf":
        # In pandas, NaN is how a number is missing.
        return pl.Series(name, array, nan_to_null=True)

    cells = values.to_numpy(dtype=object, na_value=None).tolist()
    first = next((cell for cell in cells if cell is not None), None)
    if first is None or isinstance(first, str | bool | int | float) or hasattr(first, "__len__"):
        return pl.Series(name, cells, strict=False)
    # Fractions, paths and the like mean what they print.
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells])
