import os
import subprocess
import sys
import threading

import pytest

from minrisk import compiled

KERNEL = """
from minrisk.compiled import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), len(double.stats.cache_hits))
"""


def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path):
    def run():
        cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, tmp_path / "script.py"]
        done = subprocess.run(command, env=os.environ | cache, capture_output=True, text=True)
        return done.stdout.split(), done.stderr

    (tmp_path / "script.py").write_text(KERNEL)
    run()
    (index,), (data,) = (list(tmp_path.rglob(pattern)) for pattern in ("*.nbi", "*.nbc"))
    index.write_bytes(b"")
    assert run() == (["42", "0"], "")
    assert run() == (["42", "1"], "")
    data.unlink()
    data.mkdir()  # which not even root can read or replace
    assert run() == (["42", "0"], "")


@pytest.fixture
def large_machine(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(compiled, "_GROUPS", tmp_path)
    monkeypatch.setattr(compiled, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(compiled, "_quotas", compiled._quotas.__wrapped__)
    for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "200000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"own": "0::/a/b\n", "a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "150000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_a_containers_quota_limits_the_threads(large_machine, files, expected):
    for name, text in files.items():
        (large_machine / name).parent.mkdir(parents=True, exist_ok=True)
        (large_machine / name).write_text(text)
    assert compiled.cores() == expected


def test_a_worker_of_joblib_keeps_to_its_share(large_machine, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    assert compiled.cores() == 4


def test_work_within_a_worker_stays_in_its_thread():
    def nested(_):
        inner = compiled.map_in_threads(lambda _: threading.get_ident(), range(3))
        return compiled.cores(), set(inner) == {threading.get_ident()}

    before = compiled.cores()
    assert compiled.map_in_threads(nested, range(4)) == [(1, True)] * 4
    assert compiled.map_in_threads(lambda _: compiled.cores(), [0]) == [before]


@pytest.mark.parametrize("at_once", [1, 2, 8])
def test_started_work_is_done_once_and_comes_in_order(at_once):
    done = []

    def work(n):
        done.append(n)
        return n * n

    assert compiled.start_in_threads(work, range(50), at_once)() == [n * n for n in range(50)]
    assert sorted(done) == list(range(50))
