"""Keep count of the rows that are left out, and of why."""

from dataclasses import dataclass

import pandas as pd

NO_DIAGNOSIS = "no diagnosis"
SUMMARY_COLUMNS = ["reason", "diagnosis", "rows", "people"]


@dataclass(frozen=True)
class ExclusionLog:
    """The rows that remain, and in order each reason with the rows that it removed."""

    remaining: pd.Index
    entries: tuple[tuple[str, pd.Index], ...] = ()

    def exclude(self, reason: str, mask: pd.Series) -> "ExclusionLog":
        """Return a log without the remaining rows where `mask` is true."""
        is_excluded = mask.reindex(self.remaining, fill_value=False).to_numpy(bool)
        if not is_excluded.any():
            return self
        entry = (reason, self.remaining[is_excluded])
        return ExclusionLog(self.remaining[~is_excluded], (*self.entries, entry))

    def restrict(self, index: pd.Index) -> "ExclusionLog":
        """Return a log of the rows in `index` alone."""
        entries = tuple((reason, rows[rows.isin(index)]) for reason, rows in self.entries)
        return ExclusionLog(self.remaining[self.remaining.isin(index)], entries)

    @property
    def reasons(self) -> list[str]:
        """The distinct reasons, in order."""
        return list(dict.fromkeys(reason for reason, _ in self.entries))

    def summarize(self, observations: pd.DataFrame) -> pd.DataFrame:
        """Count per reason and class the rows left out, and the subjects who lost their last."""
        if not self.entries:
            return pd.DataFrame(columns=SUMMARY_COLUMNS)
        parts = []
        for reason, rows in self.entries:
            parts.append(observations.loc[rows, ["key", "diagnosis"]].assign(reason=reason))
        excluded = pd.concat(parts, ignore_index=True).fillna({"diagnosis": NO_DIAGNOSIS})
        is_last_row = ~excluded["key"].duplicated(keep="last")
        has_remaining_row = excluded["key"].isin(observations.loc[self.remaining, "key"])
        excluded["is_lost"] = is_last_row & ~has_remaining_row & excluded["key"].notna()
        counts = excluded.groupby(["reason", "diagnosis"], sort=False)["is_lost"]
        return counts.agg(rows="size", people="sum").reset_index()
