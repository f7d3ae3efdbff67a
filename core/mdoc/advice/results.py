"""Which of the model's results for a site is the gravest."""

from mdoc.records.schema import Finding, Pair, Site
from mdoc.scoring.decision import Assessment


def gravity(assessment: Assessment) -> tuple[int, float]:
    """Return a sort key that puts the gravest result last: by outcome, and then by score."""
    return assessment.outcome.gravity, assessment.score or 0


def gravest_pair(site: Site) -> tuple[Pair, Finding | None] | None:
    """Return the pair to show for a site and its gravest result. Among equals it is the latest."""
    scored = [(pair, finding) for pair in site.pairs for finding in pair.findings]
    if scored:
        return max(reversed(scored), key=lambda shown: gravity(shown[1].assessment))
    return (site.pairs[-1], None) if site.pairs else None
