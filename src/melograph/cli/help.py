"""The lists of views and measures at the end of a command's help."""

from typing import Any

from typer.core import TyperCommand


class CommandWithLists(TyperCommand):
    """A command whose help ends with the registries that it draws on. They load only when that help is asked for."""

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        options = {parameter.name for parameter in self.params}
        if "view" in options:
            with formatter.section("Views"):
                formatter.write_dl(_views())
        if options & {"structure", "measures"}:
            with formatter.section("Measures"):
                formatter.write_dl(_measures())


def _views() -> list[tuple[str, str]]:
    from melograph.features.views import VIEWS

    return [(view.name, view.meaning) for view in VIEWS.values()]


def _measures() -> list[tuple[str, str]]:
    from melograph.measures.catalogue import MEASURES

    return [
        (name, f"{measure.meaning} ({measure.unit})" if measure.unit else measure.meaning)
        for name, measure in MEASURES.items()
    ]
