"""One outcome, from its cohort to its report and saved model."""

from pathlib import Path

from mdoc.errors import MdocError
from mdoc_training.cohort.classify import sections
from mdoc_training.cohort.classify.plans import Plan
from mdoc_training.cohort.classify.search import CrossValidation, search
from mdoc_training.cohort.folds import assign_folds
from mdoc_training.cohort.model import make_model
from mdoc_training.cohort.patients import Cohort
from mdoc_training.cohort.report import Report, find_row, say
from mdoc_training.evaluation.page import show

_SVM_ROWS = 20_000  # its fit grows with their square
_HEADLINE = ("auc", "sensitivity", "specificity", "brier")


def classify(
    cohort: Cohort,
    plan: Plan,
    out: Path,
    external: Cohort | None = None,
    seed: int = 0,
    explain: int | None = None,
) -> str:
    """Write the report and the model, and give the result in a line."""
    row, rule = find_row(cohort, explain), cohort.study.rule
    if rule and not sections.has_rule(cohort, rule):
        raise MdocError(
            f"{cohort.table.name}: no row has {rule.column} {' or '.join(rule.positive)}: change the rule"
        )
    if len(cohort) > _SVM_ROWS and any(
        "rbf-svm" in s.model or "svm-smote" in s.imbalance for s in plan.stages
    ):
        raise MdocError(
            f"rbf-svm and svm-smote take at most {_SVM_ROWS:,} rows: change --models or --imbalance"
        )
    folds = assign_folds(cohort, plan.folds, seed)
    page = Report(f"Risk of {cohort.outcome}", cohort, external)
    for note in plan.notes:
        page.note(note)
    validation = CrossValidation(cohort, folds, seed)
    found = search(validation, plan, say)
    encoding, head = validation.final(found.chosen)
    model = make_model(cohort, encoding, head, str(found.chosen))
    for note in sorted(validation.notes):
        page.note(note)

    honest = sections.measure(cohort, found.risk, found.positive)
    headline = {sections.MEASURES[name]: honest[name] for name in _HEADLINE}
    card = {f"{name}, nested cross-validation": show(value) for name, value in headline.items()}
    models = {"model": (model, card)}
    metrics: dict[str, object] = {**honest, "model": found.chosen.model, "recipe": str(found.chosen)}
    metrics |= {"threshold": head.threshold, "selected": [predictor.name for predictor in model.predictors]}
    line = f"{cohort.outcome}: AUC {honest['auc']:.3f}, {found.chosen}"
    page.estimates(headline)
    page.section("The chosen model")
    sections.how_chosen(page, found, head.threshold)
    sections.performance(page, "Nested", cohort.event, found.risk, honest)
    if rule:
        metrics["rule"] = sections.against_rule(page, cohort, rule, found.positive)

    if external:
        tested = model
        if page.begin_external(model, external):
            reduced = cohort.only(external.names)
            encoding, head = CrossValidation(reduced, folds, seed).final(found.chosen)
            tested, card = make_model(reduced, encoding, head, str(found.chosen)), {}
            models["model-reduced"] = tested, card
        names = [predictor.name for predictor in tested.predictors]
        risk = tested.risks(external.values_of(tested.predictors))[:, 0]
        outside = sections.measure(external, risk, risk >= head.threshold)
        sections.performance(page, "External", external.event, risk, outside)
        extra: dict[str, object] = {
            "rows": len(external),
            "events": external.event.sum(),
            "predictors": names,
        }
        if rule and sections.has_rule(external, rule):
            extra["rule"] = sections.against_rule(page, external, rule, risk >= head.threshold)
        metrics["external"] = {**outside, **extra}
        card[f"AUC, {external.table.name}"] = show(outside["auc"])
        line += f"; external AUC {outside['auc']:.3f}"
    metrics["leaderboard"] = sections.leaderboard(page, found, folds)
    metrics["shap"] = page.explain(model, row)
    page.finish(out, metrics, models)
    return line
