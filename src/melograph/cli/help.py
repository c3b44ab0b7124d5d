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
                formatter.write_dl(_measures(of_voices="measures" in options))


def _views() -> list[tuple[str, str]]:
    from melograph.features.views import VIEWS

    return [(view.name, view.meaning) for view in VIEWS.values()]


def _measures(of_voices: bool) -> list[tuple[str, str]]:
    from melograph.measures.catalogue import MEASURES
    from melograph.measures.of_voices import MEASURES_OF_VOICES

    return [
        (name, f"{measure.meaning} ({measure.unit})" if measure.unit else measure.meaning)
        for name, measure in [*MEASURES.items(), *(MEASURES_OF_VOICES.items() if of_voices else ())]
    ]
