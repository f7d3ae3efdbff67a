import pytest
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from mdoc_device import link
from mdoc_device.light import flash


@pytest.fixture(autouse=True)
def own_profiles(tmp_path, monkeypatch):
    monkeypatch.setattr("mdoc_device.calibration.profile.user_data_path", lambda *_, **__: tmp_path / "data")


@pytest.fixture
def plug_in(monkeypatch):
    """Lists a port among the computer's USB ports, by default as an FTDI bridge. Gives what unlists it."""
    ports = []
    monkeypatch.setattr(list_ports, "comports", lambda: ports)

    def plug_in(name, ids=(0x0403, 0x6001)):
        ports.append(ListPortInfo(name, skip_link_detection=True))
        ports[-1].vid, ports[-1].pid = ids
        return lambda: ports.pop(0)

    return plug_in


@pytest.fixture
def ready_to_flash(monkeypatch, patient_host):
    """avrdude opens with two requests whose replies it throws away for 250 ms. On a busy machine they
    could come later than that and put it out of step, so here the board never hears those four bytes."""

    def ready_to_flash(nano):
        command = flash.avrdude_command
        monkeypatch.setattr(flash, "avrdude_command", lambda *args: nano.lose_next(4) and command(*args))

    return ready_to_flash


@pytest.fixture
def patient_host(monkeypatch):
    """A bootloader never sleeps, so on a busy machine its simulated second can take many real ones."""
    monkeypatch.setattr(link, "GREETING_TRIES", 600)
    monkeypatch.setattr(link, "REQUEST_TRIES", 600)
    monkeypatch.setattr(flash, "SYNC_TIMEOUT_S", 6)


@pytest.fixture
def no_resending(monkeypatch):
    """On a busy machine, a request sent twice would start its lease twice."""
    monkeypatch.setattr(link, "RESEND_AFTER_S", 60)
