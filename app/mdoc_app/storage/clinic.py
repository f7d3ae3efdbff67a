"""What is open once the app is unlocked: the store, the model, sync and the preferences."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Literal

from pydantic import BaseModel, ConfigDict

from mdoc.advice.follow_up import FollowUp
from mdoc.errors import BadField, MdocError
from mdoc.language import tr
from mdoc.records.charts import naming_bad_fields
from mdoc.records.schema import Clinician, Exam, Line, Patient, now
from mdoc.records.store import Store
from mdoc.records.terms import Answer
from mdoc.records.vault.database import Damaged
from mdoc.sync.wire import Delivery
from mdoc_app.storage.drafts import Draft, DraftDecision
from mdoc_app.storage.models import Models
from mdoc_app.storage.scoring_queue import ScoringQueue
from mdoc_app.sync import Sync

_KEY = "app/preferences"


class Preferences(BaseModel):
    """The settings, and the little else that the app remembers between unlocks."""

    model_config = ConfigDict(frozen=True)

    recovery_code_verified: bool = False
    first_backup_offered: bool = False
    clinician: str = ""  # the name of the one who is examining now
    clinicians: tuple[Clinician, ...] = ()  # all who use this device
    camp: Line = ""
    ask_race: bool = False  # and ethnicity
    left_out_of_tour: tuple[str, ...] = ()  # the keys of places
    large_model_offered: bool = False
    clinic: str = ""
    refer_to: str = ""
    lock_after_minutes: int = 5
    hands_free: bool = False
    helpline: str = ""
    paper: Literal["A4", "Letter"] = "A4"
    folder: str = ""  # where the desktop's file dialog last was
    backup_folder: str = ""  # a path, or on Android a URI
    daily_backup_dates: dict[str, date] = {}  # by address, oldest first; only these are ever removed
    open_exam: str = ""  # to resume after a lock or a kill
    draft: Draft | None = None  # only while the app is locked or in the background
    declined_model: str = ""  # the checksum of a model that the user rejected, which Today does not offer

    @property
    def team(self) -> dict[str, Clinician]:
        """Every clinician by name, with the one who set the app up even if they are not yet listed."""
        listed = {each.name: each for each in self.clinicians}
        return (
            listed
            if self.clinician in listed or not self.clinician
            else {self.clinician: Clinician(name=self.clinician)} | listed
        )


@dataclass(frozen=True)
class TodayOverview:
    """What the Today page shows."""

    today: list[tuple[Patient, Exam]]
    follow_ups: list[FollowUp]
    to_call: int
    orphan_alerts: list[tuple[Delivery, Patient | None]]  # alerts whose exam is not on this phone
    not_backed_up: int | None  # changes; None until a folder for backups is chosen
    waiting: int  # exams that the server has yet to get
    sync_failing: bool
    to_settle: int  # exams of which the server holds a copy that differs
    new_model: bool
    large_model_failed: bool
    damage: tuple[str, ...]


class Clinic:
    """The unlocked store, with the model, sync and preferences that belong to it."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.models = Models(store)
        self.scoring = ScoringQueue()
        self.sync = Sync(store)
        self.draft_decision: DraftDecision | None = None
        self.preferences = Preferences()
        with suppress(Damaged):  # damaged preferences must not keep the exams from opening
            self.preferences = Preferences.model_validate_json(store.values.get(_KEY) or "{}")

    def prefer(self, **changes: object) -> None:
        """Change preferences, and store them."""
        with naming_bad_fields():
            preferences = Preferences.model_validate(dict(self.preferences) | changes)
        if preferences != self.preferences:
            self.store.values.put(_KEY, preferences.model_dump_json().encode())
            self.preferences = preferences

    def keep_draft(self, draft: Draft | None) -> None:
        with suppress(MdocError):  # a full disk must not keep the app from locking or opening
            self.prefer(draft=draft)

    def delete_patient(self, patient_id: str) -> None:
        """Erase a patient here and on the server, and with them any draft, since it may be about them."""
        self.scoring.finish()
        self.store.delete_patient(patient_id)
        self.draft_decision = None
        self.keep_draft(None)
        self.sync.wake()

    def save_clinician(self, clinician: Clinician, instead_of: str = "") -> None:
        """Add a clinician, or replace the one who has that name or the name `instead_of`."""
        team, present = self.preferences.team, self.preferences.clinician
        if instead_of != clinician.name:
            team.pop(instead_of, None)
        team[clinician.name] = clinician
        self.prefer(clinicians=tuple(team.values()), clinician=present if present in team else clinician.name)

    def remove_clinician(self, name: str) -> None:
        team, present = self.preferences.team, self.preferences.clinician
        del team[name]
        self.prefer(
            clinicians=tuple(team.values()), clinician=present if present in team else next(iter(team), "")
        )

    def verify_recovery_code(self, typed: str, code: str) -> None:
        """Check the code that was typed back. Its length must match, or the passphrase would pass too."""
        alike = sum(map(str.isalnum, typed)) == sum(map(str.isalnum, code))
        if not (alike and self.store.keys.accepts(typed)):
            raise BadField("code", tr("that is not the recovery code: compare your note with it"))
        self.prefer(recovery_code_verified=True)

    def record_consent(self, patient_id: str, **answers: Answer) -> None:
        consent = self.store.patient(patient_id).consent
        self.store.update_patient(patient_id, consent=consent.replace(**answers))

    def overview(self) -> TodayOverview:
        sync = self.sync.status()
        return TodayOverview(
            today=self.store.lists.exams_on(now().date()),
            follow_ups=self.store.follow_ups(),
            to_call=len(self.store.lists.to_call()),
            orphan_alerts=self.sync.orphan_alerts.alerts(),
            not_backed_up=self.store.not_backed_up() if self.preferences.backup_folder else None,
            waiting=sync.waiting,
            sync_failing=bool(sync.error or sync.refused),
            to_settle=len(sync.to_settle),
            new_model=sync.offer is not None
            and sync.offer.sha256 not in (self.preferences.declined_model, self.models.sha256),
            large_model_failed=self.models.large_failed,
            damage=self.store.damage,
        )

    def go_back_a_model(self) -> None:
        declined = self.models.sha256
        self.models.go_back()
        self.prefer(declined_model=declined)

    def close(self) -> None:
        """Wait for the work in the background, close the store, and let go of all that was read from it."""
        self.scoring.finish()
        self.sync.stop()
        self.store.close()
        self.models.unload()
        self.preferences, self.draft_decision = Preferences(), None
