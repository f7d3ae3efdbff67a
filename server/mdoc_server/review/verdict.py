"""Working out a site's state and advice from its readings."""

from collections.abc import Sequence
from dataclasses import dataclass

from mdoc.records.terms import Category
from mdoc_server.review.readings import Reading
from mdoc_server.review.triage import State

_REFERRALS = (Category.REFER_SUSPICIOUS, Category.REFER_OTHER)
_GRAVEST_FIRST = (*_REFERRALS, None, Category.NO_REFERRAL)
_MOST_NOTES = 4  # what a phone's record has room for


@dataclass(frozen=True)
class Verdict:
    """A site's state of review, and the advice for the phone."""

    state: State
    advisers: tuple[Reading, ...]  # whose answer goes to the phone; none while there is nothing to tell

    @property
    def category(self) -> Category | None:
        return self.advisers[0].category if self.advisers else None

    @property
    def note(self) -> str:
        return "\n".join([reading.note for reading in self.advisers if reading.note][:_MOST_NOTES])


def verdict(everyone: Sequence[Reading], present_round: int, readers_needed: int) -> Verdict:
    """Work out a site's state and advice from its readings of every round.

    - An adjudicator overrules the answers that they saw, and no answer given or amended later.
    - The gravest answer that stands is the advice. "Do not refer" waits until the site is decided.
    - A referral from an earlier round stands until its reader reads again, or the site is decided anew.
    """
    result = Verdict(State.WAITING, ())
    held: list[Reading] = []  # the answers that stand so far, the milder ones too
    for number in sorted({present_round, *(reading.round for reading in everyone)}):
        given = [reading for reading in everyone if reading.round == number]
        last_word = max((reading.at for reading in given if reading.adjudicates), default=0)
        standing = [reading for reading in given if reading.at >= last_word]
        answers = {reading.category for reading in standing}
        if len(answers) == 1 and len(given) >= readers_needed:
            held = [reading for reading in given if reading.category in answers]
            result = Verdict(State.DECIDED, tuple(held))
            continue
        read_again = {reading.reader for reading in given}
        carried = [r for r in held if r.category in _REFERRALS and r.reader not in read_again]
        held = [*carried, *(reading for reading in given if reading.category in answers)]
        gravest = min((r.category for r in held), key=_GRAVEST_FIRST.index, default=Category.NO_REFERRAL)
        advisers = [reading for reading in held if reading.category is gravest]
        result = Verdict(
            State.DISPUTED if len(answers) > 1 else State.WAITING,
            () if gravest is Category.NO_REFERRAL else tuple(advisers),
        )
    return result
