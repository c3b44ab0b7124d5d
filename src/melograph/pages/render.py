"""Self-contained HTML pages. Templates escape everything that they are given."""

from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def render(package: str, template: str, **values: Any) -> str:
    """Fill a template from a package's `page` folder. It may include the style and sound that all pages share."""
    loader = ChoiceLoader([PackageLoader(package, "page"), PackageLoader(__package__, "page")])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template(template).render(**values)
