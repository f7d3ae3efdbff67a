from contextlib import closing
from types import SimpleNamespace

import pytest
from fastapi import Response

from mdoc.cli import main
from mdoc.errors import MdocError
from mdoc_server.research.redcap import form, project, transfer
from tests.server.clinic import CONSENT, PICTURES, decide, exam, pair, queue, serving, site
from tests.server.research.redcap import TOKEN, FakeRedcap

pytestmark = pytest.mark.slow


@pytest.fixture
def redcap(monkeypatch):
    """On a clock that moves only when the client waits."""
    fake, waits = FakeRedcap(form.dictionary()), []
    fake.clock = lambda: sum(waits)
    monkeypatch.setattr(project, "time", SimpleNamespace(monotonic=fake.clock, sleep=waits.append))
    with serving(fake.app) as url, closing(project.Project(f"{url}/redcap", TOKEN)) as fake.project:
        fake.url = f"{url}/redcap/api/"
        yield fake


def push(clinic, redcap):
    return str(transfer.push(clinic.server, None, redcap.project))


def photos_in(redcap):
    return {
        (*key[::2], light): row[light]
        for key, row in redcap.rows.items()
        for light in ("wl", "af")
        if light in row
    }


def photos_of(*exams):
    pairs = [(s.id, str(n), each) for exam in exams for s in exam.sites for n, each in enumerate(s.pairs, 1)]
    return {
        (*key, light): PICTURES[name]
        for *key, p in pairs
        for light, name in (("wl", p.wl), ("af", p.af))
        if name
    }


def test_records_and_photos_are_pushed_once_and_follow_edits_and_withdrawals(clinic, redcap):
    phone = clinic.phone()
    swayed = {"first_impression": "leukoplakia", "impression": "suspected_cancer", "note": "Hot spot"}
    stays = exam(site(pair("refer", 0.876), pair(af=None), size_mm=7.5, **swayed), age=61)
    leaves = exam()
    for each in (stays, leaves, exam(consent=CONSENT.replace(research="no"))):
        phone.send(each)
    assert push(clinic, redcap) == "2 records and 5 photos pushed, 0 records deleted"
    assert photos_in(redcap) == photos_of(stays, leaves)
    (only,) = stays.sites
    record = redcap.rows[only.id, "", ""]
    assert (record["age"], record["size_mm"], record["flag_ulcer"]) == ("61", "7.5", "no")
    assert not {"refer", "0.876", "phantom", "suspected_cancer", "Hot spot"} & set(record.values())
    assert push(clinic, redcap) == "0 records and 0 photos pushed, 0 records deleted"

    record["decision"] = "refer_other"
    phone.send(stays.replace(sites=[only.replace(size_mm=None)]))
    (holder,) = phone.withdraw(leaves.study_code, "review")
    assert holder.startswith("REDCap project 17 at 127.0.0.1")
    assert push(clinic, redcap) == "1 records and 0 photos pushed, 1 records deleted"
    assert (record["size_mm"], record["decision"]) == ("", "refer_other")

    redcap.rows["another study's", "", ""] = {}
    phone.send(moved := stays.replace(sites=[only.replace(pairs=only.pairs[1:])]))
    assert push(clinic, redcap) == "1 records and 1 photos pushed, 1 records deleted"
    assert photos_in(redcap) == photos_of(moved)
    assert "decision" not in redcap.rows[only.id, "", ""]
    assert ("another study's", "", "") in redcap.rows


def test_a_push_resumes_after_every_kind_of_error_and_keeps_to_the_rate(clinic, redcap, monkeypatch):
    monkeypatch.setattr(transfer, "BATCH", 2)
    monkeypatch.setattr(project, "CALLS_A_MINUTE", project.CALLS_A_MINUTE / 60)
    redcap.limit /= 60
    phone, exams = clinic.phone(), [exam() for _ in range(5)]
    for each in exams:
        phone.send(each)
    xml = '<?xml version="1.0"?><hash><error><![CDATA[The file is too large]]></error></hash>'
    for failing, answer, told in (
        ("record import", Response("Gateway Timeout", 504), "HTTP 504, Gateway Timeout"),
        ("record import", Response("[]"), "did not take 2"),
        ("file import", Response(xml, 400), "HTTP 400, The file is too large"),
        ("file import", Response('{"error": "No rights"}'), "HTTP 200, No rights"),
        ("file import", Response("<html><h1>Sign in</h1></html>"), "HTTP 200, Sign in"),
    ):
        chances = iter([None, answer] if failing == "file import" else [answer])
        redcap.trouble = lambda what, failing=failing, chances=chances: (
            next(chances) if what == failing else None
        )
        with pytest.raises(MdocError, match=told):
            push(clinic, redcap)
    redcap.trouble = lambda what: None
    assert push(clinic, redcap) == "3 records and 7 photos pushed, 0 records deleted"
    assert (photos_in(redcap), len(redcap.rows), redcap.banned) == (photos_of(*exams), 10, False)


def test_decisions_are_pulled_once_and_only_when_complete_and_current(clinic, redcap):
    phone, reviewer, exams = clinic.phone(), clinic.user("reviewer"), [exam() for _ in range(5)]
    numbers = [phone.send(each) for each in exams]
    push(clinic, redcap)
    new, disputed, draft, stale, _ = (redcap.rows[each.sites[0].id, "", ""] for each in exams)
    for row in (new, disputed, stale):
        row |= {"decision": "refer_suspicious", "decision_note": "Biopsy", "review_complete": "2"}
    draft["decision"] = "no_referral"
    decide(reviewer, numbers[1], "no_referral")
    phone.send(exams[3].replace(sites=[exams[3].sites[0].replace(pairs=[pair()])]))
    pulled, (unfinished, changed) = transfer.pull(clinic.server, None, redcap.project)
    assert (pulled, "not marked Complete" in unfinished, "has changed" in changed) == (2, True, True)
    assert phone.advice() == ["refer_suspicious"] * 2
    assert [row.state for row in clinic.rows("sites")[:2]] == ["decided", "disputed"]
    assert queue(reviewer) == numbers[1:]  # no other reviewer could adjudicate the disputed one
    assert transfer.pull(clinic.server, None, redcap.project)[0] == 0


def test_the_command_explains_a_wrong_set_up(clinic, redcap, monkeypatch, capsys):
    clinic.phone().send(exam())
    monkeypatch.setenv("MDOC_DATABASE_URL", clinic.server.settings.database_url or "")

    def refusal(token):
        monkeypatch.setenv("MDOC_REDCAP_TOKEN", token)
        assert main(["server", "redcap", "push", redcap.url, "--data", str(clinic.server.settings.data)]) == 1
        return capsys.readouterr().err

    assert "MDOC_REDCAP_TOKEN" in refusal("")
    assert "HTTP 403, You do not have permissions" in refusal("F" * 32)
    redcap.repeating = set()
    assert "Repeating Instrument" in refusal(TOKEN)


def test_a_damaged_record_holds_up_no_other_decision(clinic, redcap):
    phone = clinic.phone()
    phone.send(damaged := exam())
    phone.send(exam())
    push(clinic, redcap)
    for row in redcap.rows.values():
        if "evidence" in row:
            row.update(decision="refer_other", review_complete="2")
    clinic.server.ciphers.patients.destroy(clinic.id, damaged.study_code)
    pulled, (skipped,) = transfer.pull(clinic.server, None, redcap.project)
    assert (pulled, phone.advice()) == (1, ["refer_other"])
    assert skipped.startswith(f"record {damaged.sites[0].id}: the site is damaged")
