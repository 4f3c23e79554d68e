"""minrisk beside bogofilter on the SpamAssassin public corpus: cost, ranking and speed.

    python benchmarks/mail.py CORPUS [--speed | --learning]

CORPUS holds the folders easy-ham-1, easy-ham-2, hard-ham-1, spam-1 and spam-2, at any depth, with
one raw message in each .txt file. Both filters are driven through the same flags.
"""

import argparse
import compileall
import hashlib
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from mail_disguises import disguises, rebuilt, text_of
from mail_server import serving, under_load
from measuring import print_header, print_row, timed
from sklearn.metrics import roc_auc_score, roc_curve

import minrisk

LOST = 9
FROM_LINE = b"From a@example.org Mon Jan  5 10:00:00 2026\n"
PROGRAMS = {
    "bogofilter": "bogofilter",
    "minrisk": str(Path(sys.executable).with_name("minrisk-bogofilter")),
}


class Mail(NamedTuple):
    path: Path
    spam: bool
    digest: int


class Result(NamedTuple):
    unranked: float  # 1 − AUC, in per cent
    lost: int
    missed: int
    best_cost: int

    @property
    def cost(self):
        return LOST * self.lost + self.missed


class Filter:
    """One of the programs, with a fresh store."""

    def __init__(self, name, scratch):
        self.directory = tempfile.mkdtemp(dir=scratch)
        self.command = [PROGRAMS[name], "-C", "-d", self.directory]

    def run(self, *flags, stdin=b""):
        done = subprocess.run([*self.command, *flags], input=stdin, capture_output=True)
        if done.returncode > 2:
            sys.exit(done.stderr.decode())
        return done.stdout

    def learn(self, mails):
        for flag, spam in ("-n", False), ("-s", True):
            self.run(flag, "-B", *(mail.path for mail in mails if mail.spam == spam))
        return self

    def judge(self, paths, form="-T"):
        return [line.split()[-2:] for line in self.run(form, "-B", *paths).splitlines()]

    def result(self, mails):
        paths, truth = [mail.path for mail in mails], [mail.spam for mail in mails]
        stopped = [letter == b"S" for letter, _ in self.judge(paths)]
        scores = [float(score) for _, score in self.judge(paths, "-TT")]
        outcomes = list(zip(truth, stopped, strict=True))
        false, true, _ = roc_curve(truth, scores)
        costs = LOST * false * truth.count(False) + (1 - true) * truth.count(True)
        return Result(
            100 * (1 - roc_auc_score(truth, scores)),
            outcomes.count((False, True)),
            outcomes.count((True, False)),
            round(costs.min()),
        )


def read_corpus(root):
    paths = sorted([*root.rglob("*-ham-?/*.txt"), *root.rglob("spam-?/*.txt")])
    digests = (int(hashlib.sha1(path.read_bytes()).hexdigest(), 16) for path in paths)
    return [Mail(p, "spam" in p.parent.name, d) for p, d in zip(paths, digests, strict=True)]


def splits(corpus):
    train = sorted((mail for mail in corpus if mail.digest % 10 >= 3), key=lambda m: m.digest)
    test = [mail for mail in corpus if mail.digest % 10 < 3]
    cold = [mail for spam in (False, True) for mail in [m for m in train if m.spam == spam][:100]]

    def early(mail):
        folder, odd = mail.path.parent.name, int(mail.path.name[:5]) % 2
        return folder in ("easy-ham-1", "spam-1") or (folder == "hard-ham-1" and odd)

    later = [mail for mail in corpus if not early(mail)]
    return {"full": (train, test), "cold": (cold, test), "time": ([*filter(early, corpus)], later)}


def table(header, rows):
    print_header(*header)
    for row in rows:
        print_row(*row)


def quality(parts, scratch):
    rows = []
    for split, (train, test) in parts.items():
        results = {name: Filter(name, scratch).learn(train).result(test) for name in PROGRAMS}
        peer = results["bogofilter"]
        if split == "full":
            results["minrisk, one at a time"] = one_at_a_time(train, scratch).result(test)
        for name, r in results.items():
            ratios = f"{r.cost / peer.cost:.2f}×", f"{r.unranked / peer.unranked:.2f}×"
            figures = r.lost, r.missed, r.cost, ratios[0], r.best_cost, f"{r.unranked:.3f}"
            rows.append([split, name, *figures, ratios[1]])
    header = ["Split", "Filter", "Good lost", "Spam missed", "Cost", "Ratio", "Cost at best cutoff"]
    table([*header, "1−AUC %", "Ratio"], rows)


def moving(parts, scratch):
    """Each split's learned part is known only from bogofilter's word list."""
    rows = []
    for split, (train, test) in parts.items():
        theirs, ours = Filter("bogofilter", scratch).learn(train), Filter("minrisk", scratch)
        dump, mover = Path(theirs.directory, "dump"), minrisk.MailFilter(ours.directory)
        dump.write_bytes(subprocess.check_output(["bogoutil", "-d", dump.with_name("wordlist.db")]))
        mover.learn_wordlist(dump)
        results = {"bogofilter": theirs.result(test), "minrisk, the list alone": ours.result(test)}
        if split == "full":
            few = [m for spam in (False, True) for m in [m for m in train if m.spam == spam][:20]]
            results["minrisk, the list and 20 of each"] = ours.learn(few).result(test)
            results["minrisk, those 40 alone"] = Filter("minrisk", scratch).learn(few).result(test)
        for name, r in results.items():
            ratio = f"{r.cost / results['bogofilter'].cost:.2f}×"
            rows.append([split, name, r.lost, r.missed, r.cost, ratio])
    table(["Word list of", "Filter", "Good lost", "Spam missed", "Cost", "Ratio"], rows)


def one_at_a_time(train, scratch):
    """Each call is its own transaction, just as when each message has its own process."""
    ours = Filter("minrisk", scratch)
    memory = "/dev/shm" if os.path.isdir("/dev/shm") else None  # spares thousands of disk syncs
    with tempfile.TemporaryDirectory(dir=memory) as directory:
        learner = minrisk.MailFilter(directory)
        for mail in train:
            learner.learn(mail.path, "spam" if mail.spam else "ham")
        shutil.copy(learner.status().path, ours.directory)
    return ours


def seconds(work, *arguments, **keywords):
    return timed(lambda: work(*arguments, **keywords))[1]


def processor_seconds():
    """What the programs that have ended took, on all cores. A busy machine changes it less."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def learning_speed(train, scratch, runs):
    """Print the time of one -n and one -s call, on named files and on two piped mboxes."""
    boxes = {"-n": [], "-s": []}
    for mail in train:
        data = re.sub(rb"\AFrom .*\n", b"", mail.path.read_bytes()).replace(b"\nFrom ", b"\n>From ")
        boxes["-s" if mail.spam else "-n"].append(FROM_LINE + data + b"\n\n")
    boxes = {flag: b"".join(messages) for flag, messages in boxes.items()}
    ways = {
        "files": lambda each: each.learn(train),
        "mboxes": lambda each: [each.run(flag, stdin=box) for flag, box in boxes.items()],
    }
    rows = []
    for way, learn in ways.items():
        times = [[seconds(learn, Filter(name, scratch)) for name in PROGRAMS] for _ in range(runs)]
        peer, ours = map(statistics.median, zip(*times, strict=True))
        rows.append([f"From {way}, s", f"{peer:.3g}", f"{ours:.3g}", f"{ours / peer:.1f}×"])
    table([f"Learn {len(train):,} messages", *PROGRAMS, "Ratio"], rows)


def speed(train, test, scratch, runs=3):
    """Print the timings, and return the trained filters."""
    learning, judging, delivering, learning_cpu, judging_cpu = (
        {name: [] for name in PROGRAMS} for _ in range(5)
    )
    for _ in range(runs):
        filters = {name: Filter(name, scratch) for name in PROGRAMS}
        for name, each in filters.items():
            start = processor_seconds()
            learning[name].append(seconds(each.learn, train))
            learned = processor_seconds()
            judging[name].append(seconds(each.judge, [mail.path for mail in test]))
            learning_cpu[name].append(learned - start)
            judging_cpu[name].append(processor_seconds() - learned)
    filtering, served = ({"bogofilter": delivering["bogofilter"], "minrisk": []} for _ in range(2))
    general = [Path(sys.executable).with_name("minrisk"), "mail", "filter", "-c", os.devnull]
    general += ["-d", filters["minrisk"].directory]
    with serving(filters["minrisk"].directory) as (_, deliver):
        for data in (mail.path.read_bytes() for mail in test[:: 54 // runs]):
            for name, each in filters.items():
                delivering[name].append(seconds(each.run, "-p", "-e", stdin=data))
            served["minrisk"].append(seconds(deliver, data))
            filtering["minrisk"].append(
                seconds(subprocess.run, general, input=data, capture_output=True, check=True)
            )
    sizes = {
        name: [sum(file.stat().st_size for file in Path(each.directory).iterdir())]
        for name, each in filters.items()
    }
    rows = []
    for job, scale, figures in (
        (f"Learn {len(train):,} messages, s", 1, learning),
        ("The same, in processor time, s", 1, learning_cpu),
        (f"Judge {len(test):,} messages, s", 1, judging),
        ("The same, in processor time, s", 1, judging_cpu),
        ("One delivery through `spamc`, ms", 1e3, served),
        ("The same with no server, by `-p -e`, ms", 1e3, delivering),
        ("The same by `minrisk mail filter`, ms", 1e3, filtering),
        ("Store, MB", 1e-6, sizes),
    ):
        peer, ours = (statistics.median(figures[name]) * scale for name in PROGRAMS)
        rows.append([job, f"{peer:.3g}", f"{ours:.3g}", f"{ours / peer:.1f}×"])
    table([f"Median; cores: {len(os.sched_getaffinity(0))}", *PROGRAMS, "Ratio"], rows)
    return filters


def disguised(filters, test, scratch):
    """The spammer draws on good mail that the filters have not learned."""
    good, bad = ([m.path.read_bytes() for m in test if m.spam == spam] for spam in (False, True))
    texts, rows = list(map(text_of, bad)), []
    for name, disguise in disguises(good).items():
        folder = Path(tempfile.mkdtemp(dir=scratch))
        for number, (data, text) in enumerate(zip(bad, texts, strict=True), 1):
            (folder / str(number)).write_bytes(rebuilt(data, *disguise(text)))
        verdicts = (each.judge([folder]) for each in filters.values())
        rows.append([name, *(sum(letter != b"S" for letter, _ in v) for v in verdicts)])
    table([f"Disguise: spam delivered, of {len(bad)}", *PROGRAMS], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--speed", action="store_true", help="stop after the timings")
    parser.add_argument("--learning", action="store_true", help="time bulk learning alone")
    parser.add_argument("--runs", type=int, choices=range(1, 10), default=3, help="of the timings")
    arguments = parser.parse_args()
    corpus = read_corpus(arguments.corpus)
    if not corpus or not all(map(shutil.which, ("bogofilter", "spamc"))):
        parser.error("this needs the corpus's folders, and bogofilter and spamc on the PATH")
    parts = splits(corpus)
    # An installed package has its bytecode; a checkout may not.
    compileall.compile_dir(Path(minrisk.__file__).parent, quiet=2)
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.learning:
            learning_speed(parts["full"][0], scratch, arguments.runs)
            return
        filters = speed(*parts["full"], scratch, arguments.runs)
        if not arguments.speed:
            quality(parts, scratch)
            moving(parts, scratch)
            disguised(filters, parts["full"][1], scratch)
            under_load(filters["minrisk"].directory, [mail.path.read_bytes() for mail in corpus])


if __name__ == "__main__":
    main()
