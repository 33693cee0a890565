"""The settings of a study. Flags, study.toml and `harness.run` all fill this one record."""

import tomllib
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from harness.exceptions import InputError
from harness.utils.formatting import format_flag, make_unknown_name_error

QUICK_SETTINGS = {"repeats": 1, "trials": 9}
PATH_SETTINGS = ("tables", "plugin", "validate")
CUTOFF_SETTINGS = ("sensitivity", "specificity", "prevalence")
MAX_PANEL_SIZE = 100


def _parse_strings(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={','.join(_parse_strings(item))}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    return [str(value)]


def _parse_names(value: Any) -> list[str]:
    joined = ",".join(_parse_strings(value))
    names = [name.strip() for name in joined.split(",")]
    return list(dict.fromkeys(name for name in names if name))


def _validate_pairs(value: Any) -> list[str]:
    pairs = _parse_strings(value)
    for pair in pairs:
        if not all(part.strip() for part in pair.partition("=")):
            raise ValueError("it needs the form NAME=VALUE")
    return pairs


Strings = Annotated[list[str], BeforeValidator(_parse_strings)]
Names = Annotated[list[str], BeforeValidator(_parse_names)]
Pairs = Annotated[list[str], BeforeValidator(_validate_pairs)]
PathText = Annotated[str, BeforeValidator(str)]
PanelSizes = Annotated[
    list[Annotated[int, Field(ge=1, le=MAX_PANEL_SIZE)]], BeforeValidator(_parse_names)
]
Shares = Annotated[list[Annotated[float, Field(gt=0, lt=1)]], BeforeValidator(_parse_names)]


def parse_key_value_pairs(pairs: list[str]) -> list[tuple[str, str]]:
    """Split each NAME=VALUE string into its name and its value."""
    parsed_pairs = []
    for pair in pairs:
        name, _, value = pair.partition("=")
        parsed_pairs.append((name.strip(), value.strip()))
    return parsed_pairs


def _option(default: Any, metavar: str | None, description: str, **limits: Any) -> Any:
    return Field(default, title=metavar, description=description, **limits)


class SettingsGroup(BaseModel):
    """A group of settings, with one panel in `--help`."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class InputSettings(SettingsGroup):
    """Which rows are read, and what their key columns mean."""

    tables: Strings = _option([], "TABLE...", "Text tables, workbooks, Parquet, SPSS, Stata, SAS.")
    demo: bool = _option(False, None, "Use a simulated cohort instead of a table.")
    label: str | None = _option(None, "COL", "The diagnosis column.")
    map: Pairs = _option([], "VALUE=CLASS", "Name the class of a label value, or 'exclude' it.")
    classes: Names = _option([], "A,B,...", "Run one task on these labels; the last is positive.")
    subject: Strings = _option([], "COL[+COL]", "The column naming the person; repeat per file.")
    independent_rows: bool = _option(False, None, "Confirm that each row is a different person.")
    group: str | None = _option(None, "COL", "People who must stay in one fold, such as a family.")
    site: str | None = _option(None, "COL", "The site column.")
    batch: str | None = _option(None, "COL", "A plate, run or scanner; treated like a site.")
    visit: Strings = _option([], "COL", "The visit column; repeat per file.")
    time: Strings = _option([], "COL[:UNIT]", "Days, months or years since baseline, or a date.")
    visits: Literal["first", "all"] = _option("first", None, "Which of a person's visits to use.")
    where: Pairs = _option([], "COL=VALUE", "Keep the rows with this value (or A,B for either).")
    match_days: int | None = _option(None, "N", "Join scans by date within N days (180).", ge=0)
    keep_incomplete: bool = _option(False, None, "Keep people who lack a whole modality.")
    sheet: Strings = _option([], "NAME", "The worksheet; repeat it to stack or join several.")
    pivot: Pairs = _option([], "NAME_COL=VALUE_COL", "Read a long table, one row per measurement.")
    transpose: bool = _option(False, None, "The table has one person per column.")
    encoding: str | None = _option(None, "NAME", "The text encoding, such as shift_jis.")
    missing: Strings = _option([], "WORD", "Another word or code that means a missing value.")


class FeatureSettings(SettingsGroup):
    """Which columns are used, and how they are prepared."""

    modality: Pairs = _option([], "NAME=GLOB[,GLOB]", "Name a group of columns.")
    features: Strings = _option(["all"], "NAME[+NAME]", "A set of modalities; repeat to compare.")
    drop: Strings = _option([], "GLOB", "Do not use these columns as features.")
    keep: Strings = _option([], "GLOB", "Use these columns as features, just as they are.")
    log: Strings = _option([], "GLOB", "Take the logarithm of these columns.")
    divide: Pairs = _option([], "GLOB=COL", "Divide these columns by another, such as head size.")
    informative_missing: Strings = _option([], "GLOB", "Models may use absence in these columns.")
    scaling: Literal["rank", "standard"] = _option("rank", None, "The in-fold feature transform.")
    max_missing: float = _option(1.0, "F", "Drop columns missing more than this share.", ge=0, le=1)
    select: float | None = _option(None, "P", "Keep columns whose F test has p < P.", gt=0, le=1)
    select_spares: int = _option(0, "N", "--select spares modalities of up to N columns.", ge=0)
    confounds: Names = _option([], "COLS", "Regress these columns out of the features.")
    harmonize: bool = _option(False, None, "Remove site and batch effects with ComBat.")
    allow_site_confounding: bool = _option(False, None, "Run although the site predicts the label.")
    preprocessors: Names = _option([], "a,b", "Add preprocessing steps that run on request.")


class StudySettings(SettingsGroup):
    """What is compared, and how."""

    tasks: Names = _option([], "a,b", "Tasks to run; by default, all that the table can serve.")
    horizon: int = _option(36, "MONTHS", "The horizon of conversion tasks.", ge=6, le=600)
    classifiers: Names = _option([], "a,b|all", "Classifiers to run; see `harness list`.")
    folds: int = _option(5, "K", "Outer folds.", ge=2, le=100)
    repeats: int = _option(4, "N", "Repeats of the outer folds.", ge=1, le=1000)
    split_column: str | None = _option(None, "COL", "Hold out each value of this column in turn.")
    trials: int = _option(25, "N", "Trials per classifier; 0 uses its defaults.", ge=0, le=10_000)
    decision: Literal["balanced", "likeliest", "native"] = _option(
        "balanced", None, "How probabilities become a class."
    )
    seed: int = _option(0, "N", "Seed of the splits, the search and the estimators.", ge=0)
    quick: bool = _option(False, None, "One repeat and few trials.")
    protocol: str | None = _option(None, "NAME", "A preset of settings; flags override it.")
    reference: str | None = _option(None, "NAME", "Compare every classifier with this one.")
    permutations: int = _option(0, "N", "Repeat the study on N shuffled labels.", ge=0, le=10_000)
    unlabeled_draws: int = _option(
        0, "N", "Score against the number of unlabeled people, over N draws.", ge=0, le=100
    )
    learning_curve: bool = _option(False, None, "Score against the number of training people.")
    explain: bool = _option(True, None, "Compute SHAP values.")
    suite: PathText | None = _option(None, "FILE", "Run the studies in a TOML file; compare them.")


with warnings.catch_warnings():
    # The setting `validate` replaces a deprecated method of pydantic's models.
    warnings.filterwarnings("ignore", 'Field name "validate"')

    class ClinicalSettings(SettingsGroup):
        """What a biomarker paper adds to the comparison."""

        baseline: Names = _option([], "COLS", "The clinical model that biomarkers must add to.")
        panel: PanelSizes = _option([], "N,N,...", "Logistic models on the best N markers.")
        sensitivity: float = _option(0.9, "F", "Target of the lower cut-off.", gt=0, lt=1)
        specificity: float = _option(0.9, "F", "Target of the upper cut-off.", gt=0, lt=1)
        prevalence: Shares = _option([], "F,F,...", "Prevalences for predictive values.")
        validate: Strings = _option(  # type: ignore[assignment]
            [], "TABLE", "An external cohort, scored in the same report; repeat for several."
        )


class ExecutionSettings(SettingsGroup):
    """Where the work runs and the results go. None of this changes a prediction on the CPU."""

    out: PathText = _option("results", "DIR", "The results directory.")
    jobs: int | None = _option(None, "N", "Workers; by default, one per core.", ge=1, le=1024)
    device: Literal["auto", "cpu", "cuda"] = _option("auto", None, "Where networks train.")
    timeout: float = _option(3600.0, "SECONDS", "Hard limit per unit.", gt=0, le=1e6)
    plugin: Strings = _option([], "FILE", "Load a plugin from a Python file.")
    tracking_uri: str | None = _option(None, "URI", "MLflow store; by default in the results.")
    atlas: Strings = _option([], "aal|FILE", "For brain maps: aal, or an image, then its labels.")
    backend: Literal["local", "slurm"] = _option("local", None, "Run here or on a cluster.")
    slurm_partition: str | None = _option(None, "NAME", "SLURM partition.", pattern=r"^[\w.,-]+$")
    slurm_minutes: int = _option(240, "N", "Time limit of each SLURM job.", ge=1)
    slurm_memory: int = _option(4, "GB", "Memory of each SLURM job; 0 requests none.", ge=0)
    slurm_gpus: int = _option(0, "N", "GPUs for each SLURM job that can use them.", ge=0)


SETTINGS_GROUPS: dict[str, type[SettingsGroup]] = {
    "Input": InputSettings,
    "Features": FeatureSettings,
    "Study": StudySettings,
    "Clinical": ClinicalSettings,
    "Execution": ExecutionSettings,
}
# A prediction table may be read in its own way, but its classes are the study's.
PREDICTION_SETTINGS = [
    name for name in InputSettings.model_fields if name not in ("tables", "demo", "classes")
]


class Settings(ExecutionSettings, ClinicalSettings, StudySettings, FeatureSettings, InputSettings):
    """Every setting, validated."""

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`. Raise an InputError that names the first invalid setting."""
        for name in values:
            if name not in cls.model_fields:
                raise make_unknown_name_error("setting", name, cls.model_fields)
        try:
            return cls(**values)
        except ValidationError as error:
            first_error = error.errors()[0]
            flag = format_flag(str(first_error["loc"][0]))
            reason = first_error["msg"].removeprefix("Value error, ")
            reason = reason[0].lower() + reason[1:]
            raise InputError(f"{flag} cannot be {first_error['input']!r}: {reason}.") from None

    def to_toml(self) -> str:
        """Return the text of study.toml."""
        import tomli_w

        sections = []
        for title, group in SETTINGS_GROUPS.items():
            values = self.model_dump(include=set(group.model_fields), exclude_none=True)
            sections.append(f"# {title}\n{tomli_w.dumps(values)}")
        return "\n".join(sections)


def read_toml(path: Path) -> dict[str, Any]:
    """Return the content of a TOML file."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the settings in {path}: {error}") from error


def resolve_relative_paths(values: Mapping[str, Any], directory: Path) -> dict[str, Any]:
    """Return the settings in `values`, with their relative paths starting from `directory`."""
    resolved = dict(values)
    for name in PATH_SETTINGS:
        if name in values:
            resolved[name] = [str(directory / path) for path in _parse_strings(values[name])]
    if "suite" in values:
        resolved["suite"] = str(directory / str(values["suite"]))
    return resolved
