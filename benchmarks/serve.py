"""`minrisk serve` beside LightGBM behind the same framework, and its model replaced under load.

python benchmarks/serve.py ../shared/data/tables/german_credit.csv class

LightGBM is served twice: through a pandas frame, as its categories usually are, and with the row
coded by hand into an array, which is the quickest that it can be called from Python.
"""

import argparse
import asyncio
import json
import os
import pickle
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from measuring import print_header, print_row

CLIENTS = 32
ROUNDS, REQUESTS_A_ROUND = 5, 800
REQUESTS_WHILE_REPLACED, REPLACEMENTS = 10_000, 30


def serve_peer(way, path):
    import pandas as pd
    from starlette.applications import Starlette
    from starlette.responses import JSONResponse
    from starlette.routing import Route

    from minrisk.servers.http import listen, server_of

    booster, classes, types = pickle.loads(Path(path).read_bytes())
    levels = {name: kind for name, kind in types.items() if kind == "category"}
    codes = {name: {c: i for i, c in enumerate(kind.categories)} for name, kind in levels.items()}

    def as_frame(row):
        return pd.DataFrame([row], columns=list(types)).astype(types)

    def as_array(row):
        cells = [codes[n].get(row[n]) if n in codes else row[n] for n in types]
        return np.array([cells], dtype=float)

    async def decide(request):
        X = (as_frame if way == "frame" else as_array)(await request.json())
        found = booster.predict(X, num_threads=1)[0]
        p = found.tolist() if len(classes) > 2 else [1 - found, found]
        answer = {"decision": classes[p.index(max(p))], "risk": 1 - max(p)}
        return JSONResponse(answer | {f"p_{c}": each for c, each in zip(classes, p, strict=True)})

    listener = listen("127.0.0.1", 0)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/", file=sys.stderr, flush=True)
    server_of(Starlette(routes=[Route("/decide", decide, methods=["POST"])])).run([listener])


@contextmanager
def started(*command):
    """Yields a server's port and process id."""
    with tempfile.NamedTemporaryFile("a") as said:
        server = subprocess.Popen([sys.executable, *map(str, command)], stderr=said)
        try:
            while not (found := re.search(r"127.0.0.1:(\d+)/", Path(said.name).read_text())):
                if server.poll() is not None:
                    raise SystemExit(Path(said.name).read_text())
                time.sleep(0.1)
            yield int(found[1]), server.pid
        finally:
            server.terminate()
            server.wait()


async def load(port, path, rows, count, before=lambda number: None):
    """The status and the body of each answer, from clients that keep their connections."""
    waiting, replies = iter(range(count)), []
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n".encode()

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number in waiting:
            before(number)
            writer.write(head % len(body := rows[number % len(rows)]) + body)
            top = await reader.readuntil(b"\r\n\r\n")
            size = int(re.search(rb"content-length: (\d+)", top)[1])
            replies.append((int(top[9:12]), await reader.readexactly(size)))
        writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return replies


def processor_seconds(pid):
    """Of a process's main thread, which answers single rows. Linux only."""
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def compare(servers, rows):
    rates = {name: [] for name in servers}
    for _ in range(ROUNDS):
        for name, (port, pid, path) in servers.items():
            count = REQUESTS_A_ROUND // 8 if "frame" in name else REQUESTS_A_ROUND  # it is slow
            before = np.array([time.perf_counter(), processor_seconds(pid)])
            replies = asyncio.run(load(port, path, rows, count))
            assert {status for status, _ in replies} == {200}, replies[0]
            rates[name].append(
                len(replies) / ([time.perf_counter(), processor_seconds(pid)] - before)
            )
    print_header("Server", "Requests a second", "For each second of the server's processor time")
    for name, found in rates.items():
        print_row(name, *(f"{rate:,.0f}" for rate in np.median(found, axis=0)))


def replace_under_load(port, path, models, row):
    """Two models take turns, and every third file is a damaged one, written in place."""
    step = REQUESTS_WHILE_REPLACED // REPLACEMENTS

    def replace(number):
        turn, due = divmod(number, step)
        if not due and turn % 3 == 2:
            path.write_bytes(models[0][:-100])
        elif not due:
            path.with_suffix(".new").write_bytes(models[turn % 3])
            os.replace(path.with_suffix(".new"), path)

    replies = asyncio.run(load(port, "/decide", [row], REQUESTS_WHILE_REPLACED, replace))
    print_header("While the model is replaced", "Status", "Requests")
    risks = ((status, round(json.loads(body).get("risk", 0), 9)) for status, body in replies)
    for (status, risk), count in Counter(risks).items():
        print_row(f"Answered with a risk of {risk}", status, f"{count:,}")


def main():
    import lightgbm
    import peers

    from minrisk import BayesClassifier

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("target")
    arguments = parser.parse_args()
    X = pl.read_csv(arguments.table, infer_schema_length=None)
    y = X.drop_in_place(arguments.target)
    rows = [json.dumps(row).encode() for row in X.head(REQUESTS_A_ROUND).to_dicts()]
    frame = peers.categorical(X)
    peer = lightgbm.LGBMClassifier(verbose=-1).fit(frame, y.to_numpy())
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        types = {name: kind if kind == "category" else float for name, kind in frame.dtypes.items()}
        (folder / "peer").write_bytes(pickle.dumps((peer.booster_, peer.classes_.tolist(), types)))
        path, models = folder / "model.json", []
        for kind in ("naive", "auto"):
            BayesClassifier(kind).fit(X, y).save(path)
            models.append(path.read_bytes())
        ours = stack.enter_context(started("-m", "minrisk", "serve", path, "--port", 0))
        servers = {"minrisk": (*ours, "/decide"), "with 3 reasons": (*ours, "/decide?reasons=3")}
        for way in ("frame", "array"):
            theirs = stack.enter_context(started(__file__, "--peer", way, folder / "peer"))
            servers[f"LightGBM, by {way}"] = (*theirs, "/decide")
        compare(servers, rows)
        replace_under_load(ours[0], path, models, rows[0])


if __name__ == "__main__":
    serve_peer(*sys.argv[2:]) if sys.argv[1:2] == ["--peer"] else main()
