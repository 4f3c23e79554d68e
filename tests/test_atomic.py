import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from minrisk import MinriskError
from minrisk.atomic import locked, replacing


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "model.json"
    path.write_bytes(b"old")
    return path


def test_the_old_file_stays_until_the_new_one_is_whole(old):
    with replacing(old) as file:
        file.write(b"new")
        file.flush()
        assert old.read_bytes() == b"old"
    assert old.read_bytes() == b"new"
    assert os.listdir(old.parent) == [old.name]


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_no_draft(old, failure):
    def write_half():
        with replacing(old) as file:
            file.write(b"ne")
            raise failure

    with pytest.raises(failure):
        write_half()
    assert old.read_bytes() == b"old"
    assert os.listdir(old.parent) == [old.name]


def test_an_old_file_keeps_its_permissions_and_a_new_one_gets_those_asked_for(old):
    old.chmod(0o640)
    for path, expected in (old, 0o640), (old.with_name("new"), 0o600):
        with replacing(path, 0o600):
            pass
        assert stat.S_IMODE(path.stat().st_mode) == expected


def test_a_link_still_points_at_the_file(old):
    link = old.with_name("link")
    link.symlink_to(old)
    with replacing(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert old.read_bytes() == b"new"


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(pipe) as file:
            file.write(b"new")
        assert reader.read() == b"new"
    assert pipe.is_fifo()


def test_a_missing_folder_is_named_by_the_users_path(tmp_path):
    with pytest.raises(MinriskError, match=r"Cannot write .*nowhere.model\.json: No such file"):
        replacing(tmp_path / "nowhere" / "model.json").__enter__()


SAVING = """
import sys
from minrisk.atomic import filling, locked, replacing
with locked(sys.argv[1]), replacing(sys.argv[1]), filling(sys.argv[1] + ".parts"):
    print(flush=True)
    input()
"""


def test_a_killed_save_is_cleared_by_the_next_and_a_live_one_is_not(old):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SAVING, old], **pipes) as saving:
        saving.stdout.readline()
        with replacing(old.with_name("other")):
            pass
        assert len(list(old.parent.glob("*.tmp"))) == 2
        saving.kill()
    assert old.read_bytes() == b"old"
    with locked(str(old)), replacing(old):
        pass
    assert sorted(os.listdir(old.parent)) == [old.name, "other"]


@pytest.mark.filterwarnings("ignore:Waiting")
def test_writers_take_turns_and_leave_no_lock(old):
    def add_one(_):
        with locked(str(old)), replacing(old) as file:
            file.write(old.read_bytes() + b"+")

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(add_one, range(60)))
    assert old.read_bytes() == b"old" + b"+" * 60
    assert os.listdir(old.parent) == [old.name]
