"""Format lists and names for messages."""

import shlex
from collections.abc import Iterable
from difflib import get_close_matches

from harness.exceptions import InputError

MAX_SUGGESTION_CANDIDATES = 2000


def format_item_list(items: Iterable[object], max_items: int = 12) -> str:
    """Join the first `max_items` items with commas, and count the rest."""
    names = [str(item) for item in items]
    text = ", ".join(names[:max_items])
    if len(names) > max_items:
        text += f" and {len(names) - max_items:,} more"
    return text


def format_flag(setting: str, value: object = None) -> str:
    """Return the command-line form of a setting, with `value` quoted for a shell."""
    flag = "--" + setting.replace("_", "-")
    if value is None:
        return flag
    return f"{flag} {shlex.quote(str(value))}"


def make_unknown_name_error(kind: str, name: str, known_names: Iterable[str]) -> InputError:
    """Return the error for a `name` that is not among `known_names`."""
    choices = list(known_names)
    message = f"There is no {kind} {name!r}."
    close_matches = get_close_matches(name, choices[:MAX_SUGGESTION_CANDIDATES], n=1)
    if close_matches:
        message += f" Did you mean {close_matches[0]!r}?"
    return InputError(f"{message} Choose from: {format_item_list(choices, 20)}.")
