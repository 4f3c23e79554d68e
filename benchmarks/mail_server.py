"""`minrisk mail serve` behind the real spamc, for the mail benchmark."""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice

from measuring import print_header, print_row

CLIENTS, MESSAGES = 16, 5_000
VERDICT = rb"(?im)^X-Spam-(?:Flag|Status):.*\n(?:[ \t].*\n)*"


@contextmanager
def serving(directory):
    """Yield a server's process, and a function that delivers a message through it."""
    path = os.path.join(directory, "socket")
    serve = ["-m", "minrisk", "mail", "serve", "-c", os.devnull, "-d", directory, "--socket", path]
    spamc = ["spamc", "-F", os.devnull, "-s", "50000000", "--connect-retries=1", "-U", path]

    def deliver(message):
        return subprocess.run(spamc, input=message, capture_output=True, check=True).stdout

    with subprocess.Popen([sys.executable, *serve], stderr=subprocess.PIPE) as server:
        try:
            server.stderr.readline()  # it is listening
            yield server, deliver
        finally:
            server.terminate()


def outcome(sent, received):
    def unmarked(data):
        header, blank, body = data.partition(b"\n\n")
        return re.sub(VERDICT, b"", header + blank) + body

    if unmarked(received) != unmarked(sent):
        return "changed"
    return "judged" if b" tests=MINRISK_" in received else "passed"


def crowd(directory, messages, killed_at):
    """The outcome of each delivery, and how many there were in a second."""
    with serving(directory) as (server, deliver), ThreadPoolExecutor(CLIENTS) as pool:

        def one(number, message):
            if number == killed_at:
                server.kill()
            return outcome(message, deliver(message))

        start = time.perf_counter()
        outcomes = list(pool.map(one, range(MESSAGES), islice(cycle(messages), MESSAGES)))
        return outcomes, MESSAGES / (time.perf_counter() - start)


def under_load(directory, messages):
    title = f"{MESSAGES:,} messages from {CLIENTS} clients"
    print_header(title, "Judged", "Passed on unjudged", "Lost or changed", "A second")
    for name, killed_at in ("The server stays up", None), ("It is killed halfway", MESSAGES // 2):
        outcomes, rate = crowd(directory, messages, killed_at)
        counts = (f"{outcomes.count(kind):,}" for kind in ("judged", "passed", "changed"))
        print_row(name, *counts, "" if killed_at else f"{rate:.0f}")
