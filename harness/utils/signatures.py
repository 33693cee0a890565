"""Call plugin functions with the arguments that they accept."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any


def has_parameter(function: Callable[..., Any], name: str) -> bool:
    """Return whether `function` has a parameter called `name`."""
    return name in inspect.signature(function).parameters


def needs_argument(function: Callable[..., Any], index: int, name: str) -> bool:
    """Return whether the parameter at `index` is required, or is called `name`."""
    parameters = list(inspect.signature(function).parameters.values())
    if index >= len(parameters):
        return False
    parameter = parameters[index]
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return False
    return parameter.default is parameter.empty or parameter.name == name


def select_accepted_arguments(
    function: Callable[..., Any], arguments: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the keyword `arguments` that `function` accepts."""
    if not arguments:
        return {}
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return dict(arguments)
    return {name: value for name, value in arguments.items() if name in parameters}
