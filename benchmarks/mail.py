"""minrisk beside bogofilter on the SpamAssassin public corpus: cost, ranking and speed.

    python benchmarks/mail.py CORPUS [--speed]

CORPUS holds the folders easy-ham-1, easy-ham-2, hard-ham-1, spam-1 and spam-2, at any depth, with
one raw message in each .txt file. Both filters are driven through the same flags.
"""

import argparse
import compileall
import hashlib
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from email.message import EmailMessage
from pathlib import Path
from typing import NamedTuple

from measuring import print_header, print_row, timed
from sklearn.metrics import roc_auc_score, roc_curve

import minrisk
from minrisk.mail.mime import Part

LOST = 9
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


def speed(train, test, scratch):
    """Print the timings, and return the trained filters."""
    # An installed package has its bytecode; a checkout may not.
    compileall.compile_dir(Path(minrisk.__file__).parent, quiet=2)
    learning, judging, delivering = ({name: [] for name in PROGRAMS} for _ in range(3))
    for _ in range(3):
        filters = {name: Filter(name, scratch) for name in PROGRAMS}
        for name, each in filters.items():
            learning[name].append(seconds(each.learn, train))
            judging[name].append(seconds(each.judge, [mail.path for mail in test]))
    filtering = {"bogofilter": delivering["bogofilter"], "minrisk": []}
    general = [Path(sys.executable).with_name("minrisk"), "mail", "filter", "-c", os.devnull]
    general += ["-d", filters["minrisk"].directory]
    for data in (mail.path.read_bytes() for mail in test[::18]):
        for name, each in filters.items():
            delivering[name].append(seconds(each.run, "-p", "-e", stdin=data))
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
        (f"Judge {len(test):,} messages, s", 1, judging),
        ("One delivery, ms", 1e3, delivering),
        ("The same by `minrisk mail filter`, ms", 1e3, filtering),
        ("Store, MB", 1e-6, sizes),
    ):
        peer, ours = (statistics.median(figures[name]) * scale for name in PROGRAMS)
        rows.append([job, f"{peer:.3g}", f"{ours:.3g}", f"{ours / peer:.1f}×"])
    table([f"Median; cores: {len(os.sched_getaffinity(0))}", *PROGRAMS, "Ratio"], rows)
    return filters


def text_of(mail):
    return "\n".join(part.text() for part in Part(mail.path.read_bytes()).leaves())


def rebuilt(mail, plain, html=None):
    """The message's own header over a new body."""
    fields = Part(mail.path.read_bytes()).fields
    kept = [b"%s: %s\n" % f for f in fields if not f[0].startswith((b"content-", b"mime-"))]
    body = EmailMessage()
    body.set_content(plain)
    if html is not None:
        body.add_alternative(html, subtype="html")
    return b"".join(kept) + bytes(body)


def disguises(filters, test, scratch):
    """The attacker draws on good mail that the filters have not learned."""
    rng = random.Random(0)
    letters = [text_of(mail) for mail in test if not mail.spam]
    letters = [text for text in letters if "<html" not in text.lower()]
    words = [word for text in letters for word in re.findall("[A-Za-z]{3,}", text)]
    spams = {mail: text_of(mail) for mail in test if mail.spam}

    def padded(count):
        return lambda mail, text: rebuilt(mail, f"{text}\n{' '.join(rng.choices(words, k=count))}")

    rows = []
    for name, disguise in {
        "None": padded(0),
        "100 random good words added": padded(100),
        "1,000 random good words added": padded(1000),
        "A good letter as the plain part, the spam as HTML": (
            lambda mail, text: rebuilt(mail, rng.choice(letters), text)
        ),
    }.items():
        folder = Path(tempfile.mkdtemp(dir=scratch))
        for number, (mail, text) in enumerate(spams.items(), 1):
            (folder / str(number)).write_bytes(disguise(mail, text))
        verdicts = (each.judge([folder]) for each in filters.values())
        rows.append([name, *(sum(letter != b"S" for letter, _ in v) for v in verdicts)])
    table([f"Disguise: spam delivered, of {len(spams)}", *PROGRAMS], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--speed", action="store_true", help="stop after the timings")
    arguments = parser.parse_args()
    corpus = read_corpus(arguments.corpus)
    if not corpus or not shutil.which("bogofilter"):
        parser.error("this needs the corpus's folders, and bogofilter on the PATH")
    parts = splits(corpus)
    with tempfile.TemporaryDirectory() as scratch:
        filters = speed(*parts["full"], scratch)
        if not arguments.speed:
            quality(parts, scratch)
            disguises(filters, parts["full"][1], scratch)


if __name__ == "__main__":
    main()
