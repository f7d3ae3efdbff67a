"""The 26 predictors of Adeoye et al. (2021, 2023), by our names or by the codes P1 to P26 of their tools."""

from mdoc.tables import Table
from mdoc_training.cohort.reading.columns import count_values
from mdoc_training.cohort.reading.patients import is_synthetic
from mdoc_training.cohort.reading.study import ClinicalRule, ColumnRule, StudyFile, value_key

_FLAG = {0: "no", 1: "yes"}
_DYSPLASIA = dict(enumerate(("absent", "mild", "moderate", "severe", "unknown")))
# In the order P1 to P26: each name, with the meaning of its codes. A number has none.
PREDICTORS: dict[str, dict[int, str]] = {
    "age": {},
    "sex": {1: "female", 2: "male"},
    "smokes_or_drinks": {1: "no", 2: "yes"},
    "habit_continued": {1: "yes", 2: "no", 3: "not applicable"},
    "earlier_cancer": {1: "head and neck", 2: "other", 3: "blood", 4: "none"},
    "charlson_index": {},
    "hypertension": _FLAG,
    "diabetes": _FLAG,
    "hyperlipidaemia": _FLAG,
    "autoimmune_disease": _FLAG,
    "hepatitis": {1: "yes", 2: "no"},
    "lesion": {1: "leukoplakia", 2: "lichenoid"},
    "lichenoid_subtype": {1: "reticular", 2: "erosive", 3: "plaque", 4: "not applicable"},
    "tongue": _FLAG,
    "buccal_or_labial": _FLAG,
    "retromolar": _FLAG,
    "gingiva": _FLAG,
    "palate": _FLAG,
    "lesions": {1: "one", 2: "two", 3: "three or more"},
    "ulcer": _FLAG,
    "induration": _FLAG,
    "treatment": {1: "surgery", 2: "drugs", 3: "none"},
    "recurrence": {0: "no", 1: "yes", 2: "no surgery"},
    "recurrences": {},
    "dysplasia": _DYSPLASIA,
    "dysplasia_at_follow_up": _DYSPLASIA,
}
# Sets of predictors, by their numbers.
_REDUCED = (1, 2, *range(12, 19), 20, *range(22, 27))
_AFTER_FOLLOW_UP = (4, 23, 24, 26)
_CHARLSON = 6  # a lone 9 in this index is a real score, and no code for "unknown"
_HIGH_GRADE = ("moderate", "severe")


def with_lesion_columns(study: StudyFile, table: Table) -> StudyFile:
    """Return the study with the papers' predictors, codes and rule, if the table has their layout.

    The layout is recognised by those predictors of the papers' reduced set that are known at diagnosis.
    """
    found = {code: name for code, name in enumerate(PREDICTORS, 1) if table.find(name) is not None}
    coded = {
        code: levels
        for code, levels in enumerate(PREDICTORS.values(), 1)
        if table.find(f"P{code}") is not None
    }
    recodes = {
        f"P{code}": {str(n): word for n, word in levels.items()} for code, levels in coded.items() if levels
    }
    fitting = [
        name
        for name, codes in recodes.items()
        if set(map(value_key, count_values(table.column(name)))) <= set(codes)
    ]
    if len(fitting) >= 10:  # other people's columns are named P1 and P2 as well, but hold other values
        found |= {code: f"P{code}" for code in coded}
        columns = {name: ColumnRule(recode=recode) for name, recode in recodes.items()}
        study = study.model_copy(update={"columns": columns | study.columns})
    if not found.keys() >= set(_REDUCED) - set(_AFTER_FOLLOW_UP):
        return study
    reduced = tuple(found[code] for code in _REDUCED if code in found)
    graded = 25 in found and set(map(value_key, study.tidy(table).column(found[25]))).intersection(
        _HIGH_GRADE
    )
    simulated = ("months", "cancer") if is_synthetic(table) else ()  # what `simulate` writes as follow-up
    additions = {
        "predictors": study.predictors or tuple(found.values()),
        "leave_out": (*study.leave_out, *(name for name in simulated if table.find(name) is not None)),
        "after_follow_up": (*study.after_follow_up, *(found[c] for c in _AFTER_FOLLOW_UP if c in found)),
        "keep": (*study.keep, found[_CHARLSON]) if _CHARLSON in found else study.keep,
        "subsets": ({"reduced": reduced} if reduced else {}) | study.subsets,
        "rule": study.rule or (ClinicalRule(column=found[25], positive=_HIGH_GRADE) if graded else None),
    }
    return study.model_copy(update=additions)
