"""Models, backups, the recovery code, and what is typed or said."""

from datetime import date

import pytest

from mdoc.advice.follow_up import FollowUp
from mdoc.errors import MdocError
from mdoc.records.store import Store
from mdoc.records.terms import FollowUpKind
from mdoc_app import typed, wording
from mdoc_app.storage.clinic import Clinic
from mdoc_app.storage.models import Models
from mdoc_app.storage.practice import PASSPHRASE
from tests.app.dentist import ROOT
from tests.server.research.test_models import variant


@pytest.mark.slow
def test_models_come_and_go_in_order_and_outlive_a_restart(practice):
    models = practice.models
    for bundle in variant("first", 0), *[variant("second", 0)] * 2:
        models.install(bundle)
    names = []
    for _ in range(2):
        names.append(Models(practice.store).scorer.manifest.name)
        models.go_back()
    assert [*names, models.scorer.manifest.name] == ["second", "first", "phantom"]
    with pytest.raises(MdocError, match="none before"):
        models.go_back()


@pytest.mark.slow
def test_a_broken_or_simulated_bundle_never_scores_patients(tmp_path):
    with Store.create(tmp_path)[0] as store:
        for bundle in b"not a bundle", (ROOT / "core/mdoc/models/phantom.mdoc").read_bytes():
            with pytest.raises(MdocError):
                Models(store).install(bundle)
        assert store.values.items() == []


def damage_the_largest_value(store):
    with store._vault.database.transaction(write=True) as sql:
        largest = "SELECT id FROM sealed WHERE kind = 'value' ORDER BY length(body) DESC"
        sql.execute(f"UPDATE sealed SET body = zeroblob(length(body)) WHERE id = ({largest})")


def test_damaged_alerts_are_reported_and_do_not_hide_the_patient_list(practice):
    practice.store.values.put("sync/strays", b"{}".ljust(10_000))
    damage_the_largest_value(practice.store)
    assert "is damaged" in practice.overview().damage[0]


@pytest.mark.slow
def test_a_damaged_model_is_an_error_and_not_a_silent_change_of_model(practice):
    practice.models.install(variant("first", 0))
    damage_the_largest_value(practice.store)
    models = Models(practice.store)
    with pytest.raises(MdocError, match="damaged"):
        _ = models.scorer
    models.go_back()
    assert models.scorer.manifest.name == "phantom"


def test_a_damaged_link_to_the_server_does_not_hide_the_patient_list(practice):
    practice.store.values.put("sync", bytes(10_000))
    damage_the_largest_value(practice.store)
    assert practice.overview().sync_failing


def test_a_damaged_list_of_models_stops_scoring_until_one_is_chosen(practice):
    practice.store.values.put("app/models", bytes(10_000))
    damage_the_largest_value(practice.store)
    with pytest.raises(MdocError):
        _ = practice.models.scorer
    practice.go_back_a_model()
    assert practice.models.sha256 == ""


def test_damaged_preferences_do_not_lock_the_dentist_out(practice):
    damage_the_largest_value(practice.store)
    assert Clinic(practice.store).preferences.lock_after_minutes == 5


def test_only_the_recovery_code_verifies_the_recovery_code(practice):
    practice.prefer(recovery_code_verified=False)
    code = practice.store.keys.new_recovery_code()
    for wrong in PASSPHRASE, code[::-1], "":
        with pytest.raises(MdocError):
            practice.verify_recovery_code(wrong, code)
    assert not practice.preferences.recovery_code_verified
    practice.verify_recovery_code(code.lower().replace("-", " "), code)
    assert practice.preferences.recovery_code_verified


@pytest.mark.parametrize("fields", ["31 2 1960", "3 4 60", "3 April 1960", "4 13 1960", "1" * 30 + " 1 1960"])
def test_a_doubtful_birth_date_is_refused(fields):
    with pytest.raises(MdocError, match="full year"):
        typed.birth("", *fields.split())


def test_dates_and_numbers_are_read_as_people_type_them():
    assert typed.birth("", "03", "4", "1960") == {"birth_date": date(1960, 4, 3)}
    assert typed.birth("५२", "", "", "") == {"age": 52}
    assert typed.birth("", "", "", "1960") == {"birth_year": 1960}
    assert [typed.number(text, "size") for text in ("2,5", "2.5", "")] == [2.5, 2.5, None]
    with pytest.raises(MdocError, match="thousands mark"):
        typed.number("1,000", "number of days")


def test_a_follow_up_says_when_it_is_overdue():
    recheck = FollowUp(FollowUpKind.RECHECK, date(2027, 3, 4), None, None)
    titles = [wording.due(recheck, date(2027, 3, day)).title for day in (4, 5)]
    assert titles == ["Recheck due 4 Mar 2027", "Recheck 1 day overdue"]
