"""The input of a unit."""

from dataclasses import dataclass

from harness.evaluation.records import UnitKey
from harness.evaluation.task_data import TaskData
from harness.model_selection.splits import Split
from harness.plugin_api.classifier import Classifier
from harness.settings import StudySettings
from harness.utils.random import derive_seed

MIN_COST = 0.1
SHAP_COST = 1.0


@dataclass(frozen=True)
class UnitSpec:
    """Everything that a worker needs to compute one unit.

    Attributes
    ----------
    key : UnitKey
    data : TaskData
    split : Split
    classifier : Classifier
    settings : StudySettings
    explain : bool
        Compute SHAP values too.
    """

    key: UnitKey
    data: TaskData
    split: Split
    classifier: Classifier
    settings: StudySettings
    explain: bool = False

    @property
    def split_seed(self) -> int:
        """The seed of the inner folds and the preprocessing, the same for every classifier."""
        return derive_seed(self.settings.seed, self.key.task, self.key.split)

    @property
    def seed(self) -> int:
        """The seed of the search and of the estimators."""
        return derive_seed(self.split_seed, self.key.classifier)

    @property
    def cost(self) -> float:
        """A rough relative time, for ordering units and estimating the time left."""
        size = len(self.split.train) * self.data.rows.X.shape[1] ** 0.5
        return (max(self.classifier.cost, MIN_COST) + SHAP_COST * self.explain) * size
