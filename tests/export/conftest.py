import os
import shutil
import socket
import subprocess
import tempfile
from importlib import import_module
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.export.engines")


@pytest.fixture(scope="session")
def postgres_address():
    """A server of our own on 127.0.0.1, which ends with the tests."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    if not initdb:
        pytest.skip("needs PostgreSQL's initdb")
    folder, user = tempfile.mkdtemp(), "nobody" if os.geteuid() == 0 else None
    if user:  # PostgreSQL does not run as root
        shutil.chown(folder, user)

    def run(program, *arguments):
        command = Path(initdb).with_name(program), "-D", folder, *arguments
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    run("initdb", "--username=tests", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
    options = f"-h 127.0.0.1 -p {port} -k '' -F"
    run("pg_ctl", "start", "--wait", "--log", f"{folder}/log", "-o", options)
    yield {"host": "127.0.0.1", "port": port, "user": "tests", "dbname": "postgres"}
    run("pg_ctl", "stop", "--mode=immediate")
    shutil.rmtree(folder)


@pytest.fixture(
    params=[
        "onnxruntime",
        "duckdb",
        "sqlite",
        pytest.param("postgresql", marks=pytest.mark.program),
    ]
)
def exported(request, tmp_path):
    """Export a classifier, and run it on a frame in one of the runtimes."""
    engine = getattr(import_module("tests.export.engines"), request.param)
    if request.param == "postgresql":
        engine = engine(request.getfixturevalue("postgres_address"))
    if request.param == "onnxruntime":
        pytest.importorskip("onnx")

    def run(clf, frame, **table):
        path = tmp_path / ("model.onnx" if request.param == "onnxruntime" else "model.sql")
        clf.export(path, **table)
        return engine(path, frame, **table)

    run.engine = request.param
    return run
