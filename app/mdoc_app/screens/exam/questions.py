"""The questions of an exam: habits and symptoms before looking, and signs after. Each tap is saved."""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any, TypeVar

from kivy.metrics import dp

from mdoc.language import tr
from mdoc.records.schema import SYMPTOM_FLAGS, RedFlags, RiskFactors, titled
from mdoc.records.terms import Answer, Habit
from mdoc_app.exam.visit import SIGN_FLAGS, PatientVisit
from mdoc_app.screens.parts.exam_page import ExamPage, leave
from mdoc_app.screens.shell import Shell
from mdoc_app.ui import theme
from mdoc_app.ui.controls import Button, Callback, Item
from mdoc_app.ui.inputs.choices import Checkbox, Choice
from mdoc_app.ui.layout import Text, WidgetColumn, WidgetRow, divider, labelled, muted_text, page_heading

T = TypeVar("T", Answer, Habit)


def start_exam(shell: Shell, patient_id: str) -> None:
    """Begin with the patient's open lesions, or take up today's unfinished exam."""

    def begin(visit: PatientVisit) -> None:
        if visit.exam.sites or visit.exam.whole_mouth:
            shell.go.mouth(visit)
        elif visit.lesions_not_looked_at:
            shell.go.open_lesions(visit, partial(ask_first, shell, visit))
        else:
            ask_first(shell, visit)

    shell.run(partial(PatientVisit.start, shell.open, patient_id), begin)


def ask_first(shell: Shell, visit: PatientVisit) -> None:
    """Habits carry over, so a returning patient goes straight to the symptoms."""
    shell.show((HabitsPage if visit.exam.risk_factors == RiskFactors() else SymptomsPage)(shell, visit))


def _choices(
    shell: Shell,
    answers: RiskFactors | RedFlags,
    options: Iterable[T],
    save: Callable[..., None],
    names: Collection[str] = (),
) -> dict[str, Choice[T]]:
    """Return a choice for each field's name. A tap calls `save(question=answer)` on the worker."""

    def tapped(name: str, answer: T) -> None:
        shell.run(lambda: save(**{name: answer}), busy=None)

    texts = {option: option.text for option in options}
    return {
        name: Choice(texts, getattr(answers, name), partial(tapped, name), _title(answers, name))
        for name in names or type(answers).model_fields
    }


def _title(answers: RiskFactors | RedFlags, name: str) -> str:
    return tr(str(type(answers).model_fields[name].title))


class _QuestionsPage(ExamPage):
    """A page of questions, whose main button answers "no" to all that are still open."""

    def ask(
        self,
        choices: Collection[Choice[Any]],
        all_and_rest: tuple[str, str],
        deny: Callback,
        later: Callback,
        then: Callback,
    ) -> None:
        skip = Button(tr("Later"), later)
        main = Button("", partial(self.shell.do, deny, then), kind="main")
        main.size_hint_x = 2
        buttons = WidgetRow()

        def name_buttons(*_: object) -> None:
            still_open = [choice.value == "not_recorded" for choice in choices]
            main.set_text(all_and_rest[0 if all(still_open) else 1] if any(still_open) else tr("Continue"))
            buttons.show(skip if any(still_open) else None, main)

        for choice in choices:
            choice.bind(value=name_buttons)
        name_buttons()
        self.footer.show(buttons)


class HabitsPage(_QuestionsPage):
    def __init__(self, shell: Shell, visit: PatientVisit) -> None:
        super().__init__(shell, visit.patient, partial(leave, shell, visit))
        habits, save = visit.exam.risk_factors, partial(visit.answer, "risk_factors")
        choices = _choices(shell, habits, (Habit.NEVER, Habit.FORMER, Habit.CURRENT), save)
        self.body.show(
            page_heading(tr("Habits"), tr("They go into the letter, and carry over to the next visit.")),
            *(labelled(_title(habits, name), choice) for name, choice in choices.items()),
        )

        def deny() -> None:
            save(
                **{name: Habit.NEVER for name, said in visit.exam.risk_factors if said is Habit.NOT_RECORDED}
            )

        onward = shell.to(SymptomsPage, visit)
        later = partial(shell.do, visit.reload, onward)
        self.ask(choices.values(), (tr("Never to all"), tr("Never to the rest")), deny, later, onward)


class _FlagsPage(_QuestionsPage):
    def ask_flags(self, visit: PatientVisit, names: Collection[str], then: Callback) -> WidgetColumn:
        """Return the list of questions. A flag that a finding implies is fixed at "yes"."""
        shell, flags = self.shell, visit.recommendation.red_flags
        every = _choices(shell, flags, (Answer.NO, Answer.YES), partial(visit.answer, "red_flags"), names)
        rows = []
        for name, choice in every.items():
            choice.size_hint_x, choice.width = None, dp(120)
            implied = getattr(flags, name) is not getattr(visit.exam.red_flags, name)
            if implied:
                choice.allow([Answer.YES])
            note = muted_text(tr("From your finding")) if implied else None
            rows += [
                divider(),
                WidgetRow(WidgetColumn(Text(_title(flags, name), theme.OPTION), note, gap=0), choice),
            ]
        deny, later = partial(visit.deny_open_flags, names), partial(shell.do, visit.reload, then)
        self.ask(every.values(), (tr("No to all"), tr("No to the rest")), deny, later, then)
        return WidgetColumn(*rows, gap=dp(3))


class SymptomsPage(_FlagsPage):
    def __init__(self, shell: Shell, visit: PatientVisit) -> None:
        super().__init__(shell, visit.patient, partial(leave, shell, visit))
        habits = ", ".join(
            f"{title} ({habit.text.lower()})"
            for title, habit in titled(visit.exam.risk_factors)
            if habit in (Habit.CURRENT, Habit.FORMER)
        )
        change = partial(shell.do, visit.reload, shell.to(HabitsPage, visit))
        self.body.show(
            page_heading(tr("Ask the patient"), tr("Any one of these means an urgent referral.")),
            self.ask_flags(visit, SYMPTOM_FLAGS, partial(shell.go.mouth, visit)),
            Item(tr("Habits"), habits or tr("None recorded"), change, "person"),
        )


class SignsPage(_FlagsPage):
    """The red flags to answer after looking in the mouth, with any symptom that was not denied."""

    def __init__(self, shell: Shell, visit: PatientVisit) -> None:
        back = partial(shell.do, visit.reload, partial(shell.go.mouth, visit))
        super().__init__(shell, visit.patient, back)

        def whole_mouth(examined: bool) -> None:
            shell.run(partial(visit.set_whole_mouth, examined), busy=None)

        names = (
            *(name for name in SYMPTOM_FLAGS if getattr(visit.exam.red_flags, name) is not Answer.NO),
            *SIGN_FLAGS,
        )
        self.body.show(
            page_heading(tr("What you saw and felt"), tr("Any one of these means an urgent referral.")),
            self.ask_flags(visit, names, partial(shell.go.summary, visit)),
            Checkbox(tr("I examined the whole mouth"), "", visit.exam.whole_mouth, whole_mouth),
        )
