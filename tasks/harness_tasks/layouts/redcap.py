"""REDCap's exports."""

from __future__ import annotations

from typing import TYPE_CHECKING

from harness import Layout
from harness_tasks.layouts.utils import METADATA, index_columns, read_numbers

if TYPE_CHECKING:
    import pandas as pd

    from harness_tasks.layouts.utils import PreparedTable

EVENT = "redcap_event_name|event_name"
INSTRUMENT = "redcap_repeat_instrument|repeat_instrument"
INSTANCE = "redcap_repeat_instance|repeat_instance"


def merge_repeating_instruments(table: pd.DataFrame) -> PreparedTable:
    """Make one row of each instance of a record's event, with the values that do not repeat."""
    columns = {
        name.replace(" ", "_").removeprefix("redcap_"): column
        for name, column in index_columns(table).items()
    }
    if "repeat_instance" not in columns:
        return table, {}
    record_column = columns.get("record_id", table.columns[0])  # REDCap puts it first.
    event_columns = [record_column, *filter(None, [columns.get("event_name")])]
    events = table.groupby(event_columns, dropna=False).ngroup()
    instances = read_numbers(table[columns["repeat_instance"]])
    first_instances = instances.groupby(events).transform("min").fillna(1)
    shared_values = table[instances.isna()].groupby(events).first()

    groups = table.groupby([events, instances.fillna(first_instances)])
    merged = groups.transform("first")[groups.cumcount() == 0]
    merged = merged.fillna(shared_values.reindex(events[merged.index]).set_axis(merged.index))
    if "event_name" not in columns:
        return merged, {}
    return merged, {"a later instance of a repeating instrument": instances > first_instances}


REDCAP = Layout(
    "a REDCap export",
    signature=["redcap_*|repeat_instrument"],
    roles={
        "subject": ["record_id", "study_id"],
        "visit": [EVENT, INSTANCE],
        "site": ["redcap_data_access_group", "data_access_group"],
    },
    leave_out={METADATA: ["redcap_*", INSTRUMENT, INSTANCE, "*_complete", "*_timestamp"]},
    prepare=merge_repeating_instruments,
)
FORM_STATUS = Layout(
    "REDCap's form status",
    signature=["record_id", "*_complete|complete[?]"],
    leave_out={METADATA: ["*_complete", "complete[?]*"]},
)
LAYOUTS = [REDCAP, FORM_STATUS]
