"""What the benchmarks share: timing work, and printing Markdown tables."""

import os
import subprocess
import time


def timed(work, repeats=1):
    """The answer, and the least time that it took."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return answer, min(times)


def process(*command):
    """Run a command, and return its seconds and its peak memory in megabytes."""
    start = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{command} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|---|" + "--:|" * (len(names) - 1))
