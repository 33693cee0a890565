"""Render this package's HTML templates."""

from typing import Any

import jinja2

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("harness.tracking"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_template(name: str, **values: Any) -> str:
    """Return the template `name` filled with `values`, which are escaped."""
    return _ENVIRONMENT.get_template(name).render(values)
