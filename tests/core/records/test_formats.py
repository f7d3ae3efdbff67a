"""Stores that each format's release wrote. The files never change."""

import shutil
from pathlib import Path

import pytest

from mdoc.records.store import FILE_NAME, Store

CODES = {1: "DHGP-VA8H-PVX9-QW0H-N24Y-PV39", 2: "QRAY-XGY9-FH7S-ZA8Y-1B4W-9NSF"}


def opened(version, source, folder):
    fixture = Path(__file__).with_name(f"format_{version}") / f"exams.{source}"
    if source == "backup":
        return Store.restore(fixture, folder, CODES[version])
    shutil.copy(fixture, folder / FILE_NAME)
    return Store.open(folder, CODES[version])


@pytest.mark.parametrize("writable", [True, False])
def test_format_1_gets_its_figures_and_keeps_its_records_and_the_advice_of_their_day(tmp_path, writable):
    with opened(1, "store", tmp_path) as store:
        if not writable:  # as on a full disk
            store._vault.database._connection.execute("PRAGMA query_only = ON")
        (patient,) = store.search()
        exams, unsaved = store.exams(patient.id), store.not_backed_up()
        figures = store.lists.figures()
        assert (figures.screened, figures.lesions_found, figures.referred, figures.attended) == (1, 1, 1, 1)
        assert [len(each.sightings) for each in store.lesions(patient.id)] == [2]
        assert exams[0].decision.recommended == "recheck"
        assert store.recommendation(exams[0].id).advice == "refer"
        assert (store.exams(patient.id), store.not_backed_up(), store.check()) == (exams, unsaved, ())
        assert len(store._vault.names("summary")) == writable


@pytest.mark.parametrize("source", ["store", "backup"])
def test_format_2_opens_whole(tmp_path, source):
    with opened(2, source, tmp_path) as store:
        (patient,) = store.search("sim-9")
        first, second = store.exams(patient.id)
        assert (patient.birth_year, patient.phone, patient.language) == (1961, "555 0100", "hi")
        assert (patient.merged[0].name, patient.withdrawals[0].scope) == ("Simulated Duplicate", "research")
        assert patient.signed_consents[0].signature == second.sender.signature == (((0, 0), (500, 400)),)
        assert (first.sites[0].end.how, second.habit_amounts.areca_nut.years) == ("removed", 20)
        site = second.sites[0]
        assert (site.second_look, site.unswayed_impression, site.review.id) == ("lesion", "normal", "r1")
        assert (second.calls[0].result, second.symptoms, second.whole_mouth) == ("no_answer", ("pain",), True)
        assert all(store.picture(name) for name in site.pairs[0].pictures)
        assert [(item.kind, item.attended) for item in store.follow_ups()] == [("referral", True)]
        assert (store.lists.figures(camp="Simulated Camp").days_to_attendance, store.check()) == ((0,), ())
