"""The report's photos: the worst errors, and some that the model got right."""

import numpy as np

from mdoc.datasets.manifest import LABELS, Row, refers
from mdoc.photo import encode_jpeg
from mdoc.scoring.decision import Outcome
from mdoc.stats.metrics import Bools
from mdoc_training.report.imaging.study import Study
from mdoc_training.report.page import ReportPage, show


def add_gallery(page: ReportPage, study: Study) -> None:
    page.section("Gallery", private=True)
    page.text(
        "The worst errors, then the middle score of each label that the model got right. "
        "As in the app, a cleared photo shows no attention.",
        private=True,
    )
    sites = study.tested
    rising = np.argsort(sites.score)

    def ranked(among: Bools) -> list[int]:
        return [int(i) for i in rising if among[i]]

    cards = [("Wrongly cleared.", i, True) for i in ranked(study.cleared & sites.truth)[:6]]
    cards += [("Sent without need.", i, True) for i in ranked(study.sent & ~sites.truth)[::-1][:4]]
    cards += [("Not scored.", i, False) for i in ranked(study.with_outcome(Outcome.RETAKE))[:2]]
    for label in LABELS.values():
        labelled = np.array([row.label == label for row in sites.rows])
        if right := ranked(labelled & (study.sent if refers(label) else study.cleared)):
            cards.append(("Right.", right[len(right) // 2], False))
    for title, i, alarm in cards:
        add_card(page, study, sites.rows[i], title, alarm)


def add_card(page: ReportPage, study: Study, row: Row, title: str, alarm: bool = False) -> None:
    """Add a row's photos, with its label and what the model said of it."""
    pictures, assessment = study.pictures(row), study.assessments[row.number]
    named = {"White light": pictures.wl, "Autofluorescence": pictures.af, "Attention": pictures.overlay}
    jpegs = {name: encode_jpeg(rgb, study.audit.simulated) for name, rgb in named.items() if rgb is not None}
    caption = (
        f"Labelled {row.label}; this model says {assessment.outcome}, "
        f"score {show(assessment.score, '.3f')}. "
        f"Row {row.number}: {row.patient}, {row.site}."
    )
    page.photos(title, caption, jpegs, alarm)
