import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from mdoc.errors import MdocError
from mdoc.records.store import FILE_NAME, Store
from tests.core.records.clinic import FORMAT_1, SoftKeystore, damage, enrol, photo, visit
from tests.core.records.writer import shot


@pytest.fixture
def run_writer():
    """Start a writer, kill it `seconds` after `heard` acknowledgements or once refused; give what it said."""
    command = [sys.executable, "-m", "tests.core.records.writer"]
    root, environment = Path(__file__).parents[3], os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=root, env=environment, **pipes) as writers:

        def run(folder, patient, seed, heard=0, seconds=None, limit=2**28):
            print(folder, patient.id, seed, limit, sep="\t", file=writers.stdin, flush=True)
            process, exam_id = writers.stdout.readline().split()
            said = [writers.stdout.readline() for _ in range(heard)]
            while seconds is None and not (said and said[-1].startswith(("refused", "gone"))):
                said.append(writers.stdout.readline())
            assert "gone\n" not in said
            time.sleep(seconds or 0)
            os.kill(int(process), signal.SIGKILL)
            said += iter(writers.stdout.readline, "gone\n")
            return exam_id, [line.split(maxsplit=2) for line in said]

        yield run


def assert_kept(store, exam_id, said):
    exam = store.exam(exam_id)
    for what, pair_id, seed in (line for line in said if line[0] != "refused"):
        _, pair = exam.find_pair(pair_id)
        assert (store.picture(pair.wl), store.picture(pair.af)) == (shot(int(seed)), shot(int(seed) + 1))
        assert what == "pair" or pair.findings
    for pair in exam.sites[0].pairs:  # one that was not yet acknowledged is whole, too
        assert store.picture(pair.wl)
        assert store.picture(pair.af)


@pytest.mark.slow
def test_a_writer_killed_at_200_moments_loses_nothing_that_was_acknowledged(store, tmp_path, run_writer):
    folder, moments, runs, torn = tmp_path / "data", random.Random(5), [], 0
    patients = [enrol(store) for _ in range(20)]
    store.close()
    for number in range(200):
        runs.append(
            run_writer(folder, patients[number % 20], 10_000 * number, number % 3, moments.uniform(0, 0.03))
        )
        torn += (folder / f"{FILE_NAME}-journal").stat().st_size > 0
        with Store.open(folder, SoftKeystore()) as reopened:
            assert_kept(reopened, *runs[-1])
    with Store.open(folder, SoftKeystore()) as reopened:
        for run in runs:
            assert_kept(reopened, *run)
        assert reopened.check() == ()
    assert torn, "no kill fell inside a write"


@pytest.mark.slow
def test_a_disk_that_takes_no_more_loses_nothing_and_says_so(store, tmp_path, run_writer):
    folder, patient, room = tmp_path / "data", enrol(store), random.Random(7)
    store.close()
    for number in range(20):
        limit = (folder / FILE_NAME).stat().st_size + room.randrange(50_000, 300_000)
        exam_id, said = run_writer(folder, patient, 10_000 * number, limit=limit)
        _, still_readable, message = said[-1]
        assert "is full, so this change was not saved" in message
        assert int(still_readable) == sum(line[0] == "pair" for line in said)
        with Store.open(folder, SoftKeystore()) as reopened:
            assert_kept(reopened, exam_id, said)
            assert reopened.check() == ()


@pytest.mark.slow
def test_on_a_full_filesystem_the_store_opens_is_backed_up_and_goes_on_once_there_is_room(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=1m disk "$0" && exec "$@"', disk]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"]).returncode:
        pytest.skip("a process cannot mount a filesystem of its own here")
    script = [sys.executable, "-m", "tests.core.records.full_disk", disk, tmp_path]
    assert int(subprocess.check_output([*mounted, *script], cwd=Path(__file__).parents[3])) > 10


def everything(store):
    exams = [exam for patient in store.search() for exam in store.exams(patient.id)]
    pictures = [store.picture(name) for exam in exams for name in exam.sites[0].pairs[0].pictures]
    return (
        store.search(),
        exams,
        pictures,
        store.follow_ups(),
        store.sync.revisions(),
        store.values.get("theme"),
    )


@pytest.mark.slow
def test_a_changed_byte_gives_a_clear_error_or_changes_nothing(tmp_path):
    path, sound, chance = tmp_path / FILE_NAME, (FORMAT_1 / "exams.store").read_bytes(), random.Random(11)
    path.write_bytes(sound)
    with Store.open(tmp_path, SoftKeystore()) as store:
        truth = everything(store)
    headers = [page + at for page in range(0, len(sound), 4096) for at in range(12)]
    used = [at for at, byte in enumerate(sound) if byte]
    noticed = 0
    for at in [*range(108), *headers, *chance.sample(used, 600)]:
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 1 << chance.randrange(8)]) + sound[at + 1 :])
        with suppress(MdocError), Store.open(path.parent, SoftKeystore()) as changed:
            if everything(changed) == truth and not changed.damage:
                continue
            assert changed.check(), f"byte {at} changed what is read, and nothing said so"
        noticed += 1
    assert noticed > 400


def test_one_damaged_photo_or_patient_does_not_block_the_rest(store, tmp_path):
    hurt, other = visit(store, enrol(store)), visit(store, enrol(store, "Simulated Other"))
    pair = other.sites[0].pairs[0]
    damage(tmp_path / "data", "picture", pair.wl)
    damage(tmp_path / "data", "patient", hurt.patient_id)

    with pytest.raises(MdocError, match=f"picture {pair.wl} is damaged: restore it from a backup"):
        store.picture(pair.wl)
    assert store.picture(pair.af) == photo(1)
    assert [patient.name for patient in store.search()] == ["Simulated Other"]
    assert hurt.patient_id in store.damage[0]
    code = store.keys.new_recovery_code()
    store.back_up(tmp_path / "backup")
    with Store.restore(tmp_path / "backup", tmp_path / "new", code) as restored:
        assert (restored.exam(other.id), len(restored.damage)) == (other, 2)
