"""Joins each name in `Routes` to its screen. This is the only module that imports screens."""

from collections.abc import Callable
from functools import partial
from typing import Concatenate, ParamSpec

from mdoc_app.screens import gate
from mdoc_app.screens.exam import (
    capture,
    compare,
    import_photos,
    measure,
    mouth,
    open_lesions,
    outline,
    questions,
    record,
    referral,
    refile,
    result,
    sites,
    summary,
)
from mdoc_app.screens.home import everyone, figures, to_call, today
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.patients import form, import_list, lesion, patient
from mdoc_app.screens.referral import consent, details, preview
from mdoc_app.screens.routes import Routes
from mdoc_app.screens.settings import (
    backup,
    calibrate,
    device,
    language,
    large_model,
    menu,
    model,
    morning,
    practice,
    restore,
    self_test,
    server,
    signature,
)
from mdoc_app.screens.shell import Shell

P = ParamSpec("P")


def routes(shell: Shell) -> Routes:
    def page(build: Callable[Concatenate[Shell, P], FramedPage]) -> Callable[P, None]:
        return lambda *args, **kwargs: shell.show(build(shell, *args, **kwargs))

    return Routes(
        start=partial(gate.enter, shell),
        lock=partial(gate.lock, shell),
        open_store=partial(gate.open_store, shell),
        renew_recovery_code=partial(gate.renew_recovery_code, shell),
        home=lambda: shell.home_tab(),
        today=page(today.TodayPage),
        to_call=page(to_call.ToCallPage),
        everyone=page(everyone.EveryonePage),
        figures=page(figures.FiguresPage),
        new_patient=page(form.PatientForm),
        import_patients=partial(import_list.choose_list, shell),
        edit_patient=page(form.PatientForm),
        patient=partial(patient.open_patient, shell),
        lesion=page(lesion.LesionPage),
        consent=page(consent.ConsentPage),
        start_exam=partial(questions.start_exam, shell),
        exam=partial(record.open_exam, shell),
        open_lesions=page(open_lesions.OpenLesionsPage),
        symptoms=page(questions.SymptomsPage),
        mouth=page(mouth.MouthPage),
        site=page(sites.SitePage),
        next_site=partial(sites.next_site, shell),
        edit_site=page(sites.EditSitePage),
        capture=page(capture.CapturePage),
        import_photos=partial(import_photos.choose_photos, shell),
        result=partial(result.open_result, shell),
        drawn_result=page(result.ResultPage),
        compare=partial(compare.open_comparison, shell),
        measure=partial(measure.open_calipers, shell),
        outline=partial(outline.open_editor, shell),
        refile=partial(refile.choose_destination, shell),
        signs=page(questions.SignsPage),
        summary=page(summary.SummaryPage),
        record=page(record.RecordPage),
        referral=page(referral.ReferralPage),
        referral_details=page(details.DetailsPage),
        letter=partial(preview.open_letter, shell),
        slip=partial(preview.open_slip, shell),
        language=page(language.LanguagePage),
        signature=page(signature.SignaturePage),
        practice=page(practice.PracticePage),
        settings=page(menu.SettingsPage),
        device=page(device.DevicePage),
        morning=page(morning.MorningPage),
        self_test=page(self_test.SelfTestPage),
        calibrate=page(calibrate.StepPage),
        large_model=page(large_model.LargeModelPage),
        model=page(model.ModelPage),
        server=page(server.ServerPage),
        backups=page(backup.BackupPage),
        back_up=partial(backup.back_up, shell),
        restore=partial(restore.choose_backup, shell),
        set_aside=partial(restore.offer_set_aside, shell),
    )
