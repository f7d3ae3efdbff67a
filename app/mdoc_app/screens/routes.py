"""Every place that one screen can send the user to. Screens call these as `shell.go.<name>`.

No screen imports another: `router.py` alone knows which screen answers to which name.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mdoc.advice.history import Lesion
from mdoc.records.schema import Clinician, Patient, Site
from mdoc_app.exam.photos import Drawn, PairPhotos
from mdoc_app.exam.places import MouthPlace
from mdoc_app.exam.visit import SIGN_FLAGS, PatientVisit
from mdoc_app.hosts.calibration import GuidedCalibration
from mdoc_app.storage.clinic import Clinic
from mdoc_app.ui.controls import Callback


@dataclass(frozen=True)
class Routes:
    """A `Callback` among a route's arguments is where the user goes afterwards."""

    # Starting and unlocking
    start: Callback
    lock: Callback
    open_store: Callable[[Callable[[], Clinic]], object]
    renew_recovery_code: Callable[[Callback], object]

    # The tabs
    home: Callback  # whichever list of patients was open last
    today: Callback
    to_call: Callback
    everyone: Callback
    figures: Callback

    # Patients
    new_patient: Callback
    import_patients: Callback
    edit_patient: Callable[[Patient], object]
    patient: Callable[[str], object]  # by the patient's id
    lesion: Callable[[Patient, Lesion], object]
    consent: Callable[[Patient, Callback, Callback], object]  # where Back leads, and where Continue does

    # An exam
    start_exam: Callable[[str], object]  # by the patient's id
    exam: Callable[[str], object]  # by the exam's id
    open_lesions: Callable[[PatientVisit, Callback], object]
    symptoms: Callable[[PatientVisit], object]
    mouth: Callable[[PatientVisit], object]
    site: Callable[[PatientVisit, MouthPlace], object]
    next_site: Callable[[PatientVisit], object]
    edit_site: Callable[[PatientVisit, Site, Callback], object]
    capture: Callable[[PatientVisit, Site], object]
    import_photos: Callable[[PatientVisit, str], object]  # by the site's id, as are those below
    result: Callable[[PatientVisit, str, Callable[[], PairPhotos]], object]  # with a job to get the photos
    drawn_result: Callable[[PatientVisit, str, PairPhotos, Drawn], object]
    compare: Callable[[PatientVisit, str, PairPhotos, Callback], object]
    measure: Callable[[PatientVisit, str, PairPhotos, Callback], object]
    outline: Callable[[PatientVisit, str, PairPhotos, Callback], object]
    refile: Callable[[PatientVisit, str, str, Callback], object]  # with the shown pair's id, or ""
    signs: Callable[[PatientVisit], object]
    summary: Callable[[PatientVisit], object]
    record: Callable[[PatientVisit], object]

    # A referral
    referral: Callable[[PatientVisit], object]
    referral_details: Callable[[PatientVisit], object]
    letter: Callable[[str], object]  # by the exam's id, as is the slip
    slip: Callable[[str], object]

    # Settings
    practice: Callback
    language: Callable[[Callback], object]
    signature: Callable[[Clinician, Callable[[Clinician], object], Callback], object]  # and how to store it
    settings: Callback
    device: Callback
    morning: Callback
    self_test: Callback
    calibrate: Callable[[GuidedCalibration], object]
    model: Callback
    large_model: Callable[[Callback], object]
    server: Callback
    backups: Callback
    back_up: Callable[[Callback, str], object]  # into a folder, which is asked for if it is ""
    restore: Callback
    set_aside: Callable[[Path], object]  # the folder of exams that a restore replaced

    def conclusion(self, visit: PatientVisit) -> None:
        """Go to the decision, or to the record of one that has been made."""
        (self.record if visit.exam.decision else self.summary)(visit)

    def finish(self, visit: PatientVisit) -> None:
        """Like `conclusion`, but by way of the signs if they have yet to be answered."""
        (self.signs if visit.open_flags(SIGN_FLAGS) and not visit.exam.decision else self.conclusion)(visit)
