"""The reporting checklists that journals ask for, with where a report gives each item.

A section says what it gives with `page.covers(Topic...)`, so no item can point to a section that is not
there. The items keep their published numbers, and are in our own words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from mdoc_training.report.page import ReportPage


class Topic(StrEnum):
    """What a section of a report can give."""

    FLOW = auto()  # how many were read, left out, trained on and tested
    PARTICIPANTS = auto()  # their characteristics
    COUNTS = auto()  # how many participants and cases each analysis had
    OUTCOME = auto()  # what is predicted
    PREDICTORS = auto()  # what the model reads
    PREPARATION = auto()  # checks, recodings and scaling
    MISSING_DATA = auto()  # and photos or patients that got no result
    SPLITS = auto()  # which data trained and which tested
    MODEL_BUILDING = auto()  # the kind of model, its tuning and its internal validation
    IMBALANCE = auto()
    THRESHOLDS = auto()  # the model's output, and its thresholds
    MODEL = auto()  # which file holds it, and how predictions were made with it
    TRAINING_DATA = auto()  # of a model under evaluation
    STATISTICS = auto()  # how figures and intervals were computed
    CROSS_TABLE = auto()  # results against the truth
    PERFORMANCE = auto()
    SUBGROUPS = auto()
    SAMPLE_SIZE = auto()
    WARNINGS = auto()


@dataclass(frozen=True)
class _Item:
    number: str
    text: str
    topic: Topic | None = None  # None if only the author can know it
    rest: str = ""  # what the author must add to the report's part
    for_development: bool = False  # whether it is asked only of a study that builds a model


_TRIPOD_AI = (
    _Item("1", "A title with the kind of study, the population and the outcome"),
    _Item("2", "An abstract"),
    _Item("3a", "The clinical problem, and why this model is needed beside existing ones"),
    _Item("3b", "Whom the model is for, who uses it, and at which step of care"),
    _Item("3c", "Known differences in health between social groups"),
    _Item("4", "The aims, and whether a model is built, tested or both"),
    _Item("5a", "Where the data came from, and how well they stand for the population"),
    _Item("5b", "When participants were recruited and followed"),
    _Item("6a", "The setting, and its centres"),
    _Item("6b", "Who could take part"),
    _Item("6c", "Treatments given, and how they were allowed for"),
    _Item("7", "How the data were cleaned and checked", Topic.PREPARATION, "what was done before mDOC"),
    _Item("8a", "What is predicted, and for when", Topic.OUTCOME, "how it was established"),
    _Item("8b", "Who judged the outcome, and their qualifications"),
    _Item("8c", "Whether they were blind to the predictors"),
    _Item("9a", "How candidate predictors were chosen", Topic.PREDICTORS, "why these", for_development=True),
    _Item("9b", "What each predictor is", Topic.PREDICTORS, "how and when it was taken"),
    _Item("9c", "Who judged any predictor that takes judgement"),
    _Item("10", "Why the study is this large", Topic.SAMPLE_SIZE, "the size that was planned"),
    _Item("11", "How missing data were handled, and why any data were left out", Topic.MISSING_DATA),
    _Item("12a", "Which data served which purpose", Topic.SPLITS, for_development=True),
    _Item("12b", "How predictors were coded and scaled", Topic.PREPARATION, for_development=True),
    _Item("12c", "How the model was built, tuned and validated", Topic.MODEL_BUILDING, for_development=True),
    _Item("12d", "How differences between centres were handled"),
    _Item("12e", "Which measures and plots judge the model", Topic.STATISTICS),
    _Item("12f", "How the model was updated after testing, if it was"),
    _Item("12g", "How the predictions were computed", Topic.MODEL),
    _Item("13", "Any rebalancing of classes, and recalibration after it", Topic.IMBALANCE),
    _Item("14", "What was done about fairness", Topic.SUBGROUPS, "which groups matter, and why"),
    _Item("15", "The model's output, and how thresholds were set", Topic.THRESHOLDS, for_development=True),
    _Item("16", "How the test's setting and definitions differ from those of training"),
    _Item("17", "Ethical approval and consent"),
    _Item("18a", "The funders, and their role"),
    _Item("18b", "Competing interests"),
    _Item("18c", "Where the protocol is"),
    _Item("18d", "Where the study is registered"),
    _Item("18e", "Whether others can get the data"),
    _Item("18f", "Whether others can get the code"),
    _Item("19", "What part patients and the public had"),
    _Item("20a", "How many went through each stage", Topic.FLOW, "those who never reached the dataset"),
    _Item("20b", "What the participants were like", Topic.PARTICIPANTS, "what the dataset does not record"),
    _Item("20c", "How they compare with the training data", Topic.TRAINING_DATA, "the comparison"),
    _Item("21", "How many participants and cases each analysis had", Topic.COUNTS),
    _Item(
        "22", "The whole model, for others to use", Topic.MODEL, "where to get the file", for_development=True
    ),
    _Item("23a", "Performance with intervals, in all and in subgroups", Topic.PERFORMANCE),
    _Item("23b", "How performance differs between centres", Topic.SUBGROUPS, "which column is the centre"),
    _Item("24", "The updated model and its performance, if there is one"),
    _Item("25", "What the results mean, for fairness too, beside earlier studies"),
    _Item("26", "The study's limitations", Topic.WARNINGS, "those of the design"),
    _Item("27a", "What to do in practice with poor or missing input", for_development=True),
    _Item("27b", "What users must do, and what skill it takes", for_development=True),
    _Item("27c", "What research should come next"),
)
_STARD = (
    _Item("1", "A title or abstract that names a measure of diagnostic accuracy"),
    _Item("2", "A structured abstract"),
    _Item("3", "The background, and the test's place in care"),
    _Item("4", "The aims and hypotheses"),
    _Item("5", "Whether the study was prospective or retrospective"),
    _Item("6", "Who could take part"),
    _Item("7", "How they were identified, such as by symptoms or a register"),
    _Item("8", "Where and when they were found"),
    _Item("9", "Whether the series was consecutive, random or one of convenience"),
    _Item("10a", "The test, so that others can repeat it", Topic.MODEL, "how the photos were taken"),
    _Item("10b", "The reference standard, so that others can repeat it"),
    _Item("11", "Why that reference standard"),
    _Item("12a", "The test's thresholds, and which were set beforehand", Topic.THRESHOLDS),
    _Item("12b", "What counts as a case", Topic.OUTCOME, "whether that was set beforehand"),
    _Item("13a", "What was known to whoever did the test", Topic.PREDICTORS, "what the photographer knew"),
    _Item("13b", "What was known to whoever gave the reference standard"),
    _Item("14", "How accuracy was estimated and compared", Topic.STATISTICS),
    _Item(
        "15", "What was done with inconclusive results", Topic.MISSING_DATA, "how unclear labels were handled"
    ),
    _Item("16", "What was done with missing results", Topic.MISSING_DATA),
    _Item("17", "How accuracy varies", Topic.SUBGROUPS, "which analyses were planned"),
    _Item("18", "The planned size, and its grounds", Topic.SAMPLE_SIZE, "the size that was planned"),
    _Item("19", "A diagram of the participants' flow", Topic.FLOW, "those who never reached the dataset"),
    _Item("20", "What the participants were like", Topic.PARTICIPANTS, "what the dataset does not record"),
    _Item("21a", "How severe the cases were", Topic.PARTICIPANTS, "diagnoses and stages"),
    _Item("21b", "The diagnoses of those who were not cases"),
    _Item("22", "Time and treatment between the test and the reference standard"),
    _Item("23", "A table of the test's results by the reference standard", Topic.CROSS_TABLE),
    _Item("24", "Accuracy with intervals", Topic.PERFORMANCE),
    _Item("25", "Any harm from the test or the reference standard"),
    _Item("26", "The study's limitations", Topic.WARNINGS, "those of the design"),
    _Item("27", "What follows for practice"),
    _Item("28", "Where the study is registered"),
    _Item("29", "Where the protocol is"),
    _Item("30", "The funders, and their role"),
)


def add_tripod_ai(page: ReportPage, developed: bool) -> None:
    """Add the checklist for prediction models, last. `developed` is False if a saved model was tested."""
    source = "TRIPOD+AI (Collins et al., BMJ 2024;385:e078378)"
    _add_checklist(page, "TRIPOD+AI", source, _TRIPOD_AI, developed)


def add_stard(page: ReportPage) -> None:
    """Add the checklist for studies of diagnostic accuracy, last."""
    _add_checklist(page, "STARD", "STARD 2015 (Bossuyt et al., BMJ 2015;351:h5527)", _STARD)


def _add_checklist(
    page: ReportPage, name: str, source: str, items: Sequence[_Item], developed: bool = True
) -> None:
    page.section(name)
    page.table(
        f"Where this report gives each item of {source}. The wording is mDOC's: send the journal its own "
        "form.",
        ["Item", "What is asked", "Where it is"],
        [[item.number, item.text, _where(page, item, developed)] for item in items],
    )


def _where(page: ReportPage, item: _Item, developed: bool) -> str:
    if item.for_development and not developed:
        return "Does not apply: no model was built."
    sections = "; ".join(page.sections_covering(item.topic)) if item.topic else ""
    if not sections:
        return "The author must supply it."
    return f"{sections}. The author must add {item.rest}." if item.rest else f"{sections}."
