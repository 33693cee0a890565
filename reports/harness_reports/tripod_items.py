"""The items of the TRIPOD+AI statement, paraphrased, and the parts of a report that answer them."""

from dataclasses import dataclass
from enum import Enum


class Source(Enum):
    """A part of a report: the registered name of its section, and what it is there."""

    FINDINGS = ("answer", "")
    SCORES = ("comparison", "")
    VALIDATION = ("validation", "")
    CUTOFFS = ("cutoffs", "")
    PANELS = ("panels", "")
    LEARNING_CURVE = ("learning-curve", "")
    SITES = ("scrutiny", "site")
    SEXES = ("scrutiny", "sex")
    AGES = ("scrutiny", "age")
    FLOW = ("cohort", "flow diagram")
    CHARACTERISTICS = ("cohort", "characteristics")
    FEATURES = ("cohort", "features")
    PLOTS = ("performance", "")
    HYPERPARAMETERS = ("tuning", "")
    PARTICIPANTS = ("methods", "participants")
    OUTCOMES = ("methods", "outcomes")
    DESIGN = ("methods", "design")
    PREPROCESSING = ("methods", "preprocessing")
    TUNING = ("methods", "tuning")
    CUTOFF_METHODS = ("methods", "cut-offs")
    VALIDATION_METHODS = ("methods", "external validation")
    STATISTICS = ("methods", "statistics")
    SOFTWARE = ("methods", "software")

    def __init__(self, section: str, part: str) -> None:
        self.section = section
        self.part = part


@dataclass(frozen=True)
class Item:
    """An item of the checklist.

    Attributes
    ----------
    number : str
        As in the statement, such as "12a".
    request : str
        What the item asks for.
    sources : tuple of Source
        The parts that answer it, in a report that has them.
    remainder : str
        What the authors must add to those parts. It is empty if they suffice.
    needs_validation : bool
        The item applies only to a study with an external cohort.
    """

    number: str
    request: str
    sources: tuple[Source, ...] = ()
    remainder: str = ""
    needs_validation: bool = False


ITEMS = (
    Item("1", "A title that gives the kind of study, the population and the outcome"),
    Item("2", "An abstract that follows the separate checklist for abstracts"),
    Item("3a", "The clinical problem, why a model is needed, and which models exist"),
    Item("3b", "Whom the model is for, who will use it, and at which point in care"),
    Item("3c", "What is known of unequal health across social and demographic groups"),
    Item("4", "The aims: to develop a model, to validate one, or both"),
    Item("5a", "Where each data set came from, why it was chosen, and whom it represents"),
    Item("5b", "When recruitment began and ended, and when follow-up ended"),
    Item("6a", "The care setting, and how many centres took part and where"),
    Item("6b", "Who could take part", (Source.FLOW,), "the criteria for recruitment"),
    Item("6c", "Any treatment of participants, and how the analysis dealt with it"),
    Item(
        "7",
        "How the data were cleaned and checked, and whether alike in all groups",
        (Source.PREPROCESSING, Source.FEATURES),
        "processing and quality control before the table was made",
    ),
    Item(
        "8a",
        "What is predicted and over what time, how it was established, and why it was chosen",
        (Source.OUTCOMES,),
        "the diagnostic criteria, whether they were alike in all groups, and the rationale",
    ),
    Item("8b", "The training and background of those who judged the outcome"),
    Item("8c", "Whether the outcome was judged blind"),
    Item(
        "9a",
        "How the candidate predictors were arrived at, with any prior screening",
        (Source.DESIGN, Source.FEATURES),
        "why these were measured, and any selection before the table was made",
    ),
    Item("9b", "What each predictor is, how and when it was measured, and whether blind"),
    Item("9c", "The training and background of those who rated any subjective predictor"),
    Item(
        "10",
        "Why the study has this size, and why that is enough",
        (Source.LEARNING_CURVE,),
        "how the size was decided, with any calculation",
    ),
    Item(
        "11",
        "What was done about missing values, and why any data were dropped",
        (Source.PREPROCESSING, Source.FLOW, Source.FEATURES),
    ),
    Item(
        "12a",
        "Which data served for fitting and which for testing",
        (Source.DESIGN, Source.VALIDATION_METHODS),
    ),
    Item("12b", "How the predictors were transformed and scaled", (Source.PREPROCESSING,)),
    Item(
        "12c",
        "The kinds of model and why, how they were built and tuned, and the internal validation",
        (Source.DESIGN, Source.TUNING, Source.HYPERPARAMETERS),
        "why these kinds of model",
    ),
    Item(
        "12d",
        "How differences between centres or other clusters were treated and measured",
        (Source.SITES,),
        "whether the model's parameters differ between centres",
    ),
    Item(
        "12e",
        "The measures and plots that judge and compare the models, and why",
        (Source.STATISTICS, Source.CUTOFF_METHODS, Source.PLOTS),
        "why they suit the intended use",
    ),
    Item(
        "12f",
        "Any change to the model after evaluation, such as recalibration",
        (Source.VALIDATION_METHODS,),
        needs_validation=True,
    ),
    Item(
        "12g",
        "How predictions were obtained for the evaluation data",
        (Source.VALIDATION_METHODS, Source.SOFTWARE),
        needs_validation=True,
    ),
    Item(
        "13",
        "Any correction for unequal classes, its purpose, and later recalibration",
        (Source.TUNING,),
        "the class weights of the chosen classifier, and the reason for them",
    ),
    Item(
        "14",
        "What was done to make the model fair, and why",
        (Source.SEXES, Source.AGES),
        "which groups matter, and any step beyond comparing their scores",
    ),
    Item(
        "15",
        "What the model returns, and how and why any threshold was set",
        (Source.TUNING, Source.CUTOFF_METHODS, Source.CUTOFFS),
        "the clinical reason for the threshold",
    ),
    Item(
        "16",
        "How the evaluation data differ from the training data in origin and definitions",
        (Source.VALIDATION,),
        "differences in setting, eligibility, diagnosis and assays",
    ),
    Item("17", "The approving ethics committee, and consent or its waiver"),
    Item("18a", "Who paid for the study, and their part in it"),
    Item("18b", "Each author's competing interests"),
    Item("18c", "Where the protocol is, or that there was none"),
    Item("18d", "The registry and number, or that the study was not registered"),
    Item("18e", "Whether and how the data can be obtained"),
    Item(
        "18f",
        "Whether and how the analysis code can be obtained",
        (Source.SOFTWARE,),
        "where study.toml and any plugins are published",
    ),
    Item("19", "How patients and the public took part, or that they did not"),
    Item(
        "20a",
        "How many people reached each stage and had the outcome, and the length of follow-up",
        (Source.FLOW,),
        "people screened before the table was made, and any follow-up time",
    ),
    Item(
        "20b",
        "Who the participants were, by source, with their outcomes and missing values",
        (Source.CHARACTERISTICS, Source.FEATURES),
        "dates, treatments, key predictors, and figures by centre and demographic group",
    ),
    Item(
        "20c",
        "The evaluation and training data side by side, in predictors and outcome",
        (Source.VALIDATION, Source.CHARACTERISTICS),
        "the distributions of the leading biomarkers",
        needs_validation=True,
    ),
    Item(
        "21",
        "The number of people and of events behind each analysis",
        (Source.FLOW, Source.PARTICIPANTS, Source.DESIGN),
    ),
    Item(
        "22",
        "The model in a form that others can apply, and the terms of its use",
        (Source.PANELS, Source.HYPERPARAMETERS),
        "an equation or other access to the chosen model, and its licence",
    ),
    Item(
        "23a",
        "Performance with confidence intervals, overall and in important subgroups",
        (Source.SCORES, Source.PLOTS, Source.CUTOFFS, Source.VALIDATION, Source.SEXES, Source.AGES),
        "any other subgroup that matters, such as by ethnicity",
    ),
    Item(
        "23b",
        "How performance varied between centres or other clusters, if studied",
        (Source.SITES,),
    ),
    Item(
        "24",
        "Any updated model, and its performance",
        (Source.VALIDATION_METHODS,),
        needs_validation=True,
    ),
    Item(
        "25",
        "What the results mean, given the aims, earlier work and fairness",
        (Source.FINDINGS,),
        "the clinical meaning, fairness, and the comparison with other studies",
    ),
    Item("26", "The study's weaknesses, and how they affect bias, precision and generality"),
    Item("27a", "What to do in practice when an input is absent or unreliable"),
    Item("27b", "What users must do to run the model, and the skill that this takes"),
    Item("27c", "The research that should follow, above all on wider use"),
)
