"""Scoring a dataset's rows with the scorer that the phone uses."""

from collections import defaultdict
from collections.abc import Sequence

from mdoc.datasets.manifest import Row
from mdoc.datasets.work import for_each_row
from mdoc.scoring.decision import Assessment, Head
from mdoc.scoring.result import Result
from mdoc.scoring.scorer import Scorer
from mdoc_training.report.imaging.study import RowPictures


class ScoredRows:
    """Scores the rows when it is made, and keeps each one's assessment and each head's score."""

    def __init__(self, scorer: Scorer, rows: Sequence[Row]) -> None:
        self._scorer = scorer
        self.assessments: dict[int, Assessment] = {}
        self.scores: dict[Head, dict[int, float]] = defaultdict(dict)
        for row, result in zip(rows, for_each_row("Scoring", self._score, rows), strict=True):
            self.assessments[row.number] = result.assessment
            for head, value in result.head_scores.items():
                self.scores[head][row.number] = value

    def pictures(self, row: Row) -> RowPictures:
        """Score a row again, and return its crops and overlay, which would take much memory to keep."""
        result = self._score(row)
        wl, af = (result.crop(light) if light in result.views else None for light in ("wl", "af"))
        return RowPictures(wl, af, result.overlay())

    def _score(self, row: Row) -> Result:
        return self._scorer.score(row.wl, row.af, row.wl and row.wl_mask, row.af and row.af_mask)
