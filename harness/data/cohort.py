"""The subjects and features of a study, as read and before any splitting."""

import hashlib
from dataclasses import dataclass, field

import pandas as pd

from harness.plugin_api.preprocessing import CONTROL_NAMES
from harness.utils.formatting import make_unknown_name_error

ALL_FEATURES = "all"
RESERVED_NAMES = (ALL_FEATURES, *CONTROL_NAMES)  # Not for modalities.
DEMOGRAPHIC_TRAITS = ("age", "sex", "education")


@dataclass(frozen=True)
class Cohort:
    """The data of a study. `people`, `features` and `covariates` share their rows.

    Attributes
    ----------
    people : DataFrame
        `subject`, `visit`, `months`, `diagnosis`, `site`, `batch`, `split`, `age`, `sex`,
        `education`, `mmse` and `cdr`, missing where unknown; `group`, the subject as an integer;
        and `cluster`, an integer shared by the subjects that must stay in one fold.
    features : DataFrame
        Numeric columns are float, and categorical columns are text.
    covariates : DataFrame
        The columns that features are adjusted by: confounds, divisors, and with `--harmonize` the
        site and batch columns; and those of `baseline`.
    history : DataFrame
        `subject`, `months` and `diagnosis` at every visit, used or not.
    excluded : DataFrame
        `reason`, `diagnosis`, the `rows` excluded, and the `people` thereby lost altogether.
    modalities : dict
        The features of each modality.
    roles : dict
        The column that has each role.
    left_out, evidence : dict
        For each column that is not a feature, the reason, and what showed it.
    suspected : dict
        The reason to leave out each feature that is named like a score or an outcome, should it be
        associated with a label. `screen_label_leakage` decides, and empties this.
    logged, confounds, informative_missing, harmonized : list of str
        The columns that `--log`, `--confounds`, `--informative-missing` and `--harmonize` act on.
    baseline : list of str
        The columns of `--baseline`. Without it, the APOE column that joins the demographics.
    divided : dict
        The divisor of each feature of `--divide`.
    uniform : dict
        The values that `Layout.uniform` selected, which new subjects must have too.
    missing_codes : dict
        The codes that were read as missing, by column.
    censored : dict
        The substitutes for values below and above the detection limits, by column.
    notes, warnings : list of str
    """

    people: pd.DataFrame
    features: pd.DataFrame
    covariates: pd.DataFrame
    history: pd.DataFrame
    excluded: pd.DataFrame
    modalities: dict[str, list[str]]
    roles: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    evidence: dict[str, str] = field(default_factory=dict)
    suspected: dict[str, str] = field(default_factory=dict)
    logged: list[str] = field(default_factory=list)
    confounds: list[str] = field(default_factory=list)
    informative_missing: list[str] = field(default_factory=list)
    harmonized: list[str] = field(default_factory=list)
    baseline: list[str] = field(default_factory=list)
    divided: dict[str, str] = field(default_factory=dict)
    uniform: dict[str, list[str]] = field(default_factory=dict)
    missing_codes: dict[str, list[float]] = field(default_factory=dict)
    censored: dict[str, list[float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def demographics(self) -> list[str]:
        """Those of age, sex and education that are known for most rows."""
        return [trait for trait in DEMOGRAPHIC_TRAITS if self.people[trait].notna().mean() > 0.5]

    def compute_fingerprint(self) -> str:
        """Return a digest of every value that a study can use, however the file was saved."""
        digest = hashlib.sha256(repr(self.modalities).encode())
        for frame in (self.people, self.features, self.covariates, self.history):
            numeric_columns = frame.select_dtypes("number")
            digest.update(numeric_columns.to_numpy(float, na_value=float("inf")).tobytes())
            digest.update(frame.drop(columns=numeric_columns.columns).to_csv().encode())
        return digest.hexdigest()[:16]


def parse_feature_set(feature_set: str, modalities: dict[str, list[str]]) -> list[str]:
    """Return the modalities that a feature set such as `MRI+PET` names, sorted."""
    if feature_set == ALL_FEATURES:
        return list(modalities)
    name_by_spelling = {name.casefold(): name for name in modalities}
    selected = set()
    for part in feature_set.split("+"):
        spelling = part.strip().casefold()
        if spelling not in name_by_spelling:
            raise make_unknown_name_error("modality", part.strip(), modalities)
        selected.add(name_by_spelling[spelling])
    return sorted(selected)
