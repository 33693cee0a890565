"""Choose the columns of the clinical model that biomarkers must add to."""

from harness.data.column_matching import find_column, require_column
from harness.data.key_columns import TRAITS
from harness.data.merge import MergedTable
from harness.exceptions import InputError
from harness.settings import Settings

MIN_KNOWN_SHARE = 0.5


def find_baseline_columns(merged: MergedTable, settings: Settings) -> list[str]:
    """Return the columns of `--baseline`. Without it, return APOE if most rows have it."""
    if settings.baseline:
        return list(dict.fromkeys(_resolve_column(merged, name) for name in settings.baseline))
    column = merged.roles.get("apoe")
    if column is None:
        return []
    values = merged.frame[column][merged.exclusions.remaining]
    if values.notna().mean() > MIN_KNOWN_SHARE and values.nunique() > 1:
        return [column]
    return []


def _resolve_column(merged: MergedTable, name: str) -> str:
    """A trait's name, such as `sex`, also means the column that was recognised as that trait."""
    column = find_column(name, merged.origins)
    if column is None and name.casefold() in TRAITS:
        column = merged.roles.get(name.casefold())
    if column is None:
        column = require_column(name, merged.origins, "--baseline")
    for role in ("label", "subject"):
        if column == merged.roles.get(role):
            raise InputError(f"--baseline {name}: the {role} column cannot be in a model.")
    if merged.frame[column][merged.exclusions.remaining].nunique() < 2:
        raise InputError(f"--baseline {name}: column {column!r} is empty or constant. Remove it.")
    return column
