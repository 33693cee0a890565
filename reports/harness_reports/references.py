"""The works that the methods text cites, and their numbering."""

from collections.abc import Iterator

from harness import Text

BEST_SET = (
    "Hsu JC (1984). Constrained simultaneous confidence intervals for multiple comparisons with "
    "the best. Annals of Statistics 12:1136-1144."
)
COMBAT = (
    "Johnson WE, Li C, Rabinovic A (2007). Adjusting batch effects in microarray expression data "
    "using empirical Bayes methods. Biostatistics 8:118-127."
)
CORRECTED_T_TEST = (
    "Nadeau C, Bengio Y (2003). Inference for the generalization error. Machine Learning "
    "52:239-281."
)
DECISION_CURVES = (
    "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel method for evaluating "
    "prediction models. Medical Decision Making 26:565-574."
)
DELONG = (
    "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more "
    "correlated receiver operating characteristic curves: a nonparametric approach. Biometrics "
    "44:837-845."
)
HOLM = (
    "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal "
    "of Statistics 6:65-70."
)
OPTUNA = (
    "Akiba T, Sano S, Yanase T, Ohta T, Koyama M (2019). Optuna: a next-generation hyperparameter "
    "optimization framework. Proceedings of KDD, 2623-2631."
)
RANK_TESTS = (
    "Demsar J (2006). Statistical comparisons of classifiers over multiple data sets. Journal of "
    "Machine Learning Research 7:1-30."
)
SCIKIT_LEARN = (
    "Pedregosa F, et al. (2011). Scikit-learn: machine learning in Python. Journal of Machine "
    "Learning Research 12:2825-2830."
)
SHAP = (
    "Lundberg SM, Lee SI (2017). A unified approach to interpreting model predictions. Advances in "
    "Neural Information Processing Systems 30."
)
TRIPOD_AI = (
    "Collins GS, Moons KGM, Dhiman P, et al. (2024). TRIPOD+AI statement: updated guidance for "
    "reporting clinical prediction models that use regression or machine learning methods. BMJ "
    "385:e078378."
)


class Bibliography:
    """References, numbered in the order of their first citation."""

    def __init__(self) -> None:
        self._number_by_reference: dict[str, int] = {}

    def cite(self, reference: str) -> str:
        """Return the citation of `reference`, such as "[2]"."""
        next_number = len(self._number_by_reference) + 1
        return f"[{self._number_by_reference.setdefault(reference, next_number)}]"

    def build_blocks(self) -> Iterator[Text]:
        """Yield one paragraph for each reference that was cited."""
        for reference, number in self._number_by_reference.items():
            yield Text(f"[{number}] {reference}", "note")
