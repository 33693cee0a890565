"""Flags generated from the settings record, so that each setting is described once."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from harness.settings import CUTOFF_SETTINGS, PREDICTION_SETTINGS, SETTINGS_GROUPS, Settings
from harness.utils.formatting import format_flag

Command = Callable[..., None]

RUN_SETTINGS = [name for name in Settings.model_fields if name != "tables"]
SETTINGS_BY_COMMAND = {
    "run": RUN_SETTINGS,
    "inspect": [name for name in RUN_SETTINGS if name != "suite"],
    "report": ["reference", *CUTOFF_SETTINGS, "plugin", "atlas", "tracking_uri"],
    "compare": ["reference", "plugin"],
    "ui": [],
    "list": ["plugin"],
    "check": ["plugin"],
    "predict": [*PREDICTION_SETTINGS, "plugin"],
}


def add_setting_flags(command: Command, setting_names: Collection[str]) -> Command:
    """Return `command` with these settings as flags. Only those given reach its **settings."""

    @wraps(command)
    def call_with_given_values(**values: Any) -> None:
        command(**{name: value for name, value in values.items() if value is not None})

    parameters = [
        parameter
        for parameter in inspect.signature(command).parameters.values()
        if parameter.kind != parameter.VAR_KEYWORD
    ]
    for panel, group in SETTINGS_GROUPS.items():
        for name, field in group.model_fields.items():
            if name in setting_names:
                parameters.append(_build_parameter(name, field, panel))
    wrapper: Any = call_with_given_values
    wrapper.__signature__ = inspect.Signature(parameters)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def _build_parameter(name: str, field: FieldInfo, panel: str) -> inspect.Parameter:
    """Values arrive as text. The settings record converts them, and words any error."""
    is_list = get_origin(field.annotation) is list
    value_type: Any = list[str] if is_list else str
    flag = format_flag(name)
    help_text = field.description or ""
    metavar = field.title
    if field.annotation is bool:
        value_type = bool
        if field.default:
            flag += "/" + format_flag(f"no_{name}")
    elif field.default:
        metavar = metavar or "|".join(get_args(field.annotation))
        default = field.default[0] if is_list else field.default
        help_text += f" Default: {default}."
    option = typer.Option(
        flag, help=help_text, metavar=metavar, rich_help_panel=panel, show_default=False
    )
    annotation = Annotated[value_type | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
