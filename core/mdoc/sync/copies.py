"""Two copies of one exam: how the server joins them, and what is left for the clinician to settle.

A copy names the versions that it replaces. Photos and results are always kept from both copies. Answers
cannot be: those that the server holds stand until a copy names their version, or agrees with them all.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel

from mdoc.language import N_, number, tr
from mdoc.records.shared import SharedExam, SharedPair
from mdoc.records.terms import Term
from mdoc.scoring.decision import Assessment, Outcome

_OF_EXAM = {
    "action": N_("Decision"),
    "reason": N_("Reason for the decision"),
    "referral_status": N_("Referral"),
    "note": N_("Note"),
}
_OF_SITE = {
    "anatomy": N_("Site"),
    "side": N_("Side"),
    "jaw": N_("Jaw"),
    "impression": N_("Impression"),
    "second_look": N_("Second look"),
    "size_mm": N_("Size (mm)"),
    "duration_days": N_("Duration (days)"),
    "histopathology": N_("Biopsy"),
    "histopathology_note": N_("Note on the biopsy"),
    "note": N_("Note"),
}


@dataclass(frozen=True)
class Difference:
    """One thing that the server's copy says and this one does not, as the clinician reads it."""

    subject: str
    there: str
    here: str


@dataclass(frozen=True)
class ExtraPhoto:
    """A photo, or a result of one, that only the server's copy has."""

    key: str  # changes when the photo gets a further result
    site: str
    doubtful: bool  # the model would refer, or cannot tell


def join(held: SharedExam, sent: SharedExam, damaged: Collection[str] = ()) -> SharedExam:
    """Return the record that the server keeps. Joining a copy a second time changes nothing.

    `damaged` are pictures of `held` that the server can no longer read.
    """
    known = sent.version in held.versions
    sent_wins = not known and (held.version in sent.replaces or not differences(sent, held))
    first, second = (sent, held) if sent_wins else (held, sent)
    moved = {*first.moved_pairs, *held.moved_pairs} - first.pairs.keys()
    placed = moved | first.pairs.keys()
    sites = {site.id: site for site in first.sites}
    for site in second.sites:
        if extra := [pair for pair in site.pairs if pair.id not in placed]:
            kept = sites.get(site.id) or site.replace(pairs=())
            sites[site.id] = kept.replace(pairs=[*kept.pairs, *extra])
    ours, theirs = held.pairs, sent.pairs
    shared = {key: _join_pair(ours[key], theirs[key], damaged) for key in ours.keys() & theirs.keys()}
    joined = first.replace(
        sites=[site.replace(pairs=[shared.get(p.id, p) for p in site.pairs]) for site in sites.values()],
        moved_pairs=sorted(moved),
        replaces=sorted({*held.versions, *sent.replaces}) if sent_wins else held.replaces,
    )
    if extra_photos(first, joined) or not (known or sent_wins):  # the second copy knew of something more
        advised = [each.advice for each in (held, sent) if each.advice]
        joined = joined.replace(advice=min(advised, key=lambda advice: advice.rank, default=None))
    return joined


def differences(mine: SharedExam, theirs: SharedExam) -> list[Difference]:
    """Return the answers in `theirs` that would be lost if `mine` replaced it."""
    found = list(_compared(mine, theirs, _OF_EXAM))
    for ours, others in ((mine.red_flags, theirs.red_flags), (mine.risk_factors, theirs.risk_factors)):
        titles = {name: str(field.title) for name, field in type(others).model_fields.items()}
        found += _compared(ours, others, titles)
    sites = {site.id: site for site in mine.sites}
    for site in theirs.sites:
        if site.id in sites:
            found += _compared(sites[site.id], site, _OF_SITE, site.name)
        else:
            found.append(Difference(site.name, site.impression.text, tr("Not examined")))
    here, there = _places(mine), _places(theirs)
    for key in sorted(here.keys() & there.keys()):
        if here[key].site_id != there[key].site_id:
            found.append(Difference(tr("A photo's place"), there[key].name, here[key].name))
    return found


def extra_photos(mine: SharedExam, theirs: SharedExam) -> list[ExtraPhoto]:
    """Return the photos and results in `theirs` that `mine` lacks."""
    ours, found = mine.pairs, []
    for site in theirs.sites:
        for pair in site.pairs:
            results = _new_results(ours[pair.id], pair) if pair.id in ours else pair.assessments
            if results or pair.id not in (*ours, *mine.moved_pairs):
                doubtful = any(each.outcome in (Outcome.REFER, Outcome.UNCERTAIN) for each in results)
                found.append(ExtraPhoto(f"{pair.id}/{len(pair.assessments)}", site.name, doubtful))
    return found


def _join_pair(held: SharedPair, sent: SharedPair, damaged: Collection[str]) -> SharedPair:
    """Return a pair with both copies' results. Its pictures change only if the sent ones add something."""
    new = _new_results(held, sent)
    whole = bool(sent.af) or not held.af  # a phone leaves out a photo that is damaged in its store
    improves = bool(new or (sent.af and not held.af) or held.pictures.intersection(damaged))
    return (sent if whole and improves else held).replace(assessments=[*held.assessments, *new])


def _new_results(old: SharedPair, new: SharedPair) -> tuple[Assessment, ...]:
    results = list(new.assessments)
    for each in old.assessments:
        if each in results:
            results.remove(each)
    return tuple(results)


class _Place(NamedTuple):
    site_id: str | None
    name: str


def _places(exam: SharedExam) -> dict[str, _Place]:
    """Return where each pair is filed, by its id."""
    moved = dict.fromkeys(exam.moved_pairs, _Place(None, tr("Another exam")))
    return moved | {pair.id: _Place(site.id, site.name) for site in exam.sites for pair in site.pairs}


def _compared(
    mine: BaseModel, theirs: BaseModel, titles: dict[str, str], site: str = ""
) -> Iterator[Difference]:
    for name, title in titles.items():
        here, there = getattr(mine, name), getattr(theirs, name)
        if there not in (here, type(theirs).model_fields[name].default):
            subject = f"{site}: {tr(title)}" if site else tr(title)
            yield Difference(subject, _as_text(there), _as_text(here))


def _as_text(value: Term | str | float | None) -> str:
    if isinstance(value, Term):
        return value.text
    if isinstance(value, int | float):
        return number(value)
    return value or tr("Not recorded")
