"""The Android adapters, on fakes."""

import sys
from importlib import import_module

import numpy as np
import pytest

from mdoc.errors import MdocError
from mdoc.records.store import Store
from mdoc.records.vault.keys import WrongSecret
from mdoc_app.hosts.calibration import GuidedCalibration
from mdoc_app.storage import backups
from mdoc_device.calibration.measures.measurement import Check
from mdoc_device.calibration.procedure.simulated import SimulatedBench
from mdoc_device.calibration.profile import Profile
from mdoc_device.camera import Adjustment
from mdoc_device.faults import Fault
from tests.app.hosts import fake_android
from tests.app.hosts.fake_android import CANCELLED, uri
from tests.device.calibration.test_profile import FORMAT_2


@pytest.fixture
def android(tmp_path, monkeypatch):
    phone = fake_android.Phone(tmp_path)
    for name, module in fake_android.modules(phone).items():
        monkeypatch.setitem(sys.modules, name, module)
    yield phone
    for name in [name for name in sys.modules if name.startswith("mdoc_app.hosts.android")]:
        del sys.modules[name]


@pytest.fixture
def host(android):
    made = import_module("mdoc_app.hosts.android.start").phone_host()
    yield made
    made.rig.led.close()


def test_the_preview_is_upright_and_in_its_true_colours(host, android, monkeypatch):
    truth = android.camera.preview()
    monkeypatch.setattr(android.camera, "preview", lambda: truth)
    assert np.abs(host.rig.preview().astype(int) - truth).max() <= 4


@pytest.mark.parametrize("orientation", [0, 90, 180, 270])
def test_the_focus_goes_where_the_sensor_has_the_tapped_point(host, android, monkeypatch, orientation):
    monkeypatch.setattr(fake_android.MouthCamera, "orientation", orientation)
    host.rig.adjustment = Adjustment(focus=(0.25, 0.1))
    host.rig.preview()
    upright = np.zeros((400, 300))
    upright[40, 75] = 1
    sensed = np.rot90(upright, orientation // 90)
    assert android.focus == pytest.approx((np.argwhere(sensed)[0] / sensed.shape)[::-1], abs=0.01)


def test_the_exposure_reaches_a_camera_that_was_opened_anew(host, android):
    host.rig.adjustment = Adjustment(stops=-1.5)
    host.rig.preview()
    host.rig.release_camera()
    android.camera.adjust(Adjustment())
    host.rig.capture(False)
    assert android.camera.adjustment.stops == -1.5


def test_a_pair_records_the_zoom_that_the_phone_reached(host, android):
    host.rig.zoom = 10
    pair, device = host.rig.capture(True)
    assert (device.zoom, device.light, pair.details.af_exposure.time_s) == (8, "SIM-0001", 0.01)
    assert android.board.brightness == 0


def test_a_photo_through_another_lens_than_the_calibrated_one_is_not_trusted(host, android):
    certified = Profile.read(FORMAT_2).model_copy(update={"phone": host.rig.phone, "lens": android.lens})
    host.rig.profiles.add(certified)
    device = host.rig.capture(True)[1]
    assert (device.camera, device.calibration_profile) == ("Fake phone, lens 2 (5.6 mm)", certified.id)
    android.lens = "4 (14.5 mm)"
    assert host.rig.capture(False)[1].calibration_profile == ""  # so it gets no scale
    with pytest.raises(MdocError, match="lens that is not calibrated"):
        host.rig.capture(True)


def test_a_calibration_keeps_to_one_lens(host, android):
    calibration = GuidedCalibration(host, "A technician")
    android.camera.subject = SimulatedBench()
    calibration.procedure.repeat(Check.WL_EVENNESS)
    calibration.run()
    assert calibration.finish().lens == android.lens
    android.lens = "4 (14.5 mm)"
    calibration.procedure.repeat(Check.WL_EVENNESS)
    with pytest.raises(MdocError, match="another lens"):
        calibration.run()


@pytest.mark.slow
def test_a_backup_that_a_cloud_loses_in_silence_does_not_count(host, android, practice, tmp_path):
    practice.store.start_exam(practice.store.search()[0].id)
    waiting = practice.store.not_backed_up()
    android.provider = "loses"
    with pytest.raises(MdocError, match="read back"):
        backups.write(practice, host, uri(tmp_path, "org.nextcloud.documents").toString())
    assert practice.store.not_backed_up() == waiting > 0


def test_a_camera_that_is_forbidden_or_fails_says_so_and_is_opened_anew(host, android):
    android.camera_allowed = False
    with pytest.raises(MdocError, match="allow it"):
        host.rig.preview()
    android.camera_allowed, android.camera_works = True, False
    with pytest.raises(MdocError, match="no answer"):
        host.rig.capture(False)
    assert android.cameras_open == 0
    android.camera_works = True
    assert host.rig.capture(False)[0].wl


def test_usb_permission_is_asked_once_and_the_light_is_found_after_each_plugging_in(host, android):
    android.usb_allowed = False
    assert [host.rig.light().fault for _ in range(3)] == [Fault.NO_PERMISSION] * 3
    ((intent, flags),) = android.usb_requests
    assert (intent.given["setPackage"], flags) == (("org.mdoc.app",), 0x02000000)  # FLAG_MUTABLE
    android.usb_allowed = True
    assert host.rig.light().usable
    android.board.plugged_in = False
    assert [host.rig.light().fault for _ in range(2)] == [Fault.UNPLUGGED, Fault.NOT_FOUND]
    android.board.plugged_in = True
    assert host.rig.light().usable


def test_the_keystore_opens_the_store_only_for_the_phones_owner(host, android):
    given = []
    host.phone.confirm_owner(given.append)
    android.answer(result=CANCELLED)
    assert not given
    host.phone.confirm_owner(given.append)
    android.answer()
    Store.create(host.folder, keystore=given[0])[0].close()
    assert android.key_spec["setUserAuthenticationRequired"] == (True,)
    Store.open(host.folder, given[0]).close()
    android.owner_confirmed = False
    with pytest.raises(WrongSecret, match="passphrase"):
        Store.open(host.folder, given[0])


def test_a_backup_must_leave_the_phone_and_its_folder_stays_within_reach(host, android, practice, tmp_path):
    def back_up(target):
        host.phone.choose_folder(lambda folder: backups.write(practice, host, folder))
        android.answer(target)

    drive = tmp_path / "a drive"
    with pytest.raises(MdocError, match="plug the drive in"):
        back_up(uri(drive))
    drive.mkdir()
    for inside in {"volume": "primary"}, {"authority": "com.android.providers.downloads.documents"}:
        with pytest.raises(MdocError, match="lost with it"):
            back_up(uri(drive, **inside))
    back_up(uri(drive))
    (made,) = drive.iterdir()
    assert made.read_bytes().startswith(b"mDOC backup")
    assert android.lasting_rights == {drive: 3}
    assert host.phone.folder_name(practice.preferences.backup_folder).endswith("/a drive")
    host.phone.remove(uri(made).toString())
    assert not made.exists()


def test_a_cloud_gets_a_saved_file_whole_or_is_told_that_it_failed(host, android, tmp_path):
    def save(content):
        host.phone.create_document("letter.pdf", lambda document: document.write(content))
        android.answer(uri(letter))

    letter = tmp_path / "letter.pdf"
    save(b"a long first letter")
    save(b"a second")
    assert letter.read_bytes() == b"a second"
    with pytest.raises(TypeError):
        save("a fault while writing")
    android.provider = "fails"
    with pytest.raises(MdocError, match="no space"):
        save(b"a third")
    assert (letter.read_bytes(), android.descriptors_open) == (b"a second", 0)


def test_a_chosen_file_has_its_own_name(host, android, tmp_path):
    (tmp_path / "camp.csv").write_text("name")
    chosen = []
    host.phone.choose_document("*/*", chosen.append)
    android.answer(uri(tmp_path / "camp.csv"))
    assert (chosen[0].name, chosen[0].read(), android.descriptors_open) == ("camp.csv", b"name", 0)


def test_a_shared_letter_is_lent_from_the_cache_and_then_removed(host, android):
    host.phone.share("letter.pdf", b"%PDF")
    given = android.started[-1][0].given
    lent = given["putExtra"][1]
    assert (given["setType"], given["addFlags"]) == (("application/pdf",), (1,))
    assert (lent.getAuthority(), lent.path.read_bytes()) == ("org.mdoc.app.files", b"%PDF")
    host.phone.forget_shared()
    assert not lent.path.exists()


def test_a_call_and_a_message_are_handed_to_the_phones_own_apps(host, android):
    host.phone.dial("+91 555#01")
    host.phone.compose("55501", "Please call us.")
    call, message = (intent for intent, *_ in android.started[-2:])
    assert (call.name, call.given["setData"]) == ("dial", ("tel:%2B91%20555%2301",))
    assert (message.name, message.given["setData"]) == ("sendto", ("smsto:55501",))
    assert message.given["putExtra"] == ("sms_body", "Please call us.")
