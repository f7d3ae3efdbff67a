"""Random histories of three phones and a server, checked against what the people in them did.

`MDOC_HISTORIES=1000 pytest tests/server/sync/test_histories.py` runs 1,000 on each database.
"""

import os

import hypothesis
import pytest
from hypothesis.stateful import run_state_machine_as_test

from tests.server.clinic import queue
from tests.server.sync.steps import Histories
from tests.server.sync.world import world

pytestmark = pytest.mark.slow
HISTORIES = int(os.environ.get("MDOC_HISTORIES", 10))


def test_no_alert_photo_or_withdrawal_is_lost_in_any_history(settings):
    limits = hypothesis.settings(
        max_examples=HISTORIES,
        stateful_step_count=30,
        deadline=None,
        database=None,
        derandomize=True,
        phases=[hypothesis.Phase.generate],  # shrinking a history would take hours
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    with world(settings) as made:
        run_state_machine_as_test(lambda: Histories(made), settings=limits)


@pytest.fixture
def history(settings):
    """Phone 0 has two exams, and has not yet fetched a "refer" on the first. It ends with the promises."""
    with world(settings) as made:
        history = Histories(made)
        history.begin(alone=True, category="refer_other")
        yield history
        history.teardown()


def test_a_refer_outlasts_a_withdrawal_on_the_phone_and_its_site_is_reviewed_again(history):
    (refer,) = history.on_server.refers.values()
    history.withdraw_while_sending(n=0, fault=(0, "stalled"), deletes=True)
    history.examine(n=2, who=None, outcome="no_referral", sync=(4, "stalled"))
    history.examine(n=2, who=5, outcome="refer", sync=False)
    history.revoke(n=2, lost=2)
    history.change_consent(n=0, who=0, scope="review", sync=True)
    assert not history.clinic.rows("advice")

    history.change_consent(n=0, who=0, scope="review", sync=True)
    assert list(history.showing(0)) == [refer]
    (site,) = history.clinic.rows("sites", uid=history.exams(0)[0].sites[0].id)
    assert site.id in queue(history.reviewer)


@pytest.mark.parametrize("acknowledged", [False, True])
@pytest.mark.parametrize("has_the_exam", [False, True])
def test_a_decision_that_knows_nothing_of_a_refer_does_not_close_its_alert(
    history, has_the_exam, acknowledged
):
    (refer,) = history.on_server.refers.values()
    history.revoke(n=0, lost=None)
    if has_the_exam:
        history.restore_phone(n=2, which=1, sync=False)
        history.pair(2)
    history.sync(2)
    history.restore_server(which=1)
    history.review_or_amend(which=0, category="cannot_judge", fetched_by=None)
    history.revoke(n=0, lost=None)
    history.pair(2)
    if acknowledged:
        history.sync(0)
        history.acknowledge(n=0, which=0, sync=True)
    history.become_quiet()
    history.acknowledge(n=2, which=0, sync=True)
    assert refer in history.acknowledged


def test_an_alert_follows_its_exam_to_the_pairing_that_sent_it_last(history):
    history.sync(0)
    history.sync(1)
    history.copy_phone(0)
    history.restore_phone(n=2, which=2, sync=False)
    link = history.phones[1].sync._load()
    history.phones[2].sync._state.save_link(link.model_copy(update={"bookmark": ""}))
    history.sync(2)  # under phone 1's pairing, it sends an exam that the server has already
    history.sync(1)
    assert list(history.showing(1)) == list(history.on_server.refers.values())
