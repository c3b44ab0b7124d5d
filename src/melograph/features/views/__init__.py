"""The one registry of views: ways to name the events of a line.

Every file in this folder is loaded, and adds its views with `register`. Graphs, contexts, the classifier and the
predictor all draw on them. `docs/contributing.md` shows how to add one.
"""

from importlib import import_module
from pkgutil import iter_modules

from melograph._util.errors import check_choice
from melograph.features.views.view import UNDEFINED, VIEWS, View

__all__ = ["PLAIN", "UNDEFINED", "VIEWS", "View", "view_named"]

# Help and the classifier list views in the order of their files: these first, then any others.
_FIRST = ("notes", "shape", "rhythm", "harmony", "texture")
for _name in (*_FIRST, *(module.name for module in iter_modules(__path__))):
    import_module(f"{__name__}.{_name}")

# Stands in where symbols did not come from notes, as with `Sequences.from_lists` and matrices.
PLAIN = View("plain", "symbols as they were given", lambda lines: lines.pitch, range(0))


def view_named(name: str | None) -> View:
    """The view of that name, or `PLAIN` for None.

    >>> view_named("pitch-class").alphabet
    range(0, 12)
    """
    if name is None:
        return PLAIN
    check_choice("view", name, VIEWS)
    return VIEWS[name]
