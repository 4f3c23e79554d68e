"""What `-vv`, `-vvv`, `-V` and `-Q` print."""

from minrisk.mail.engine import Engine
from minrisk.version import __version__

# Callers read the first line to learn which flags they may send.
VERSION = ["bogofilter version 1.2.5", f"    This is minrisk {__version__}, standing in for it."]

_LONGEST_BAR = 48


def histogram(engine: Engine, message: bytes) -> list[str]:
    """How many of the tokens that counted fall in each tenth of probability."""
    counts = [0] * 10
    for clue, rate in engine.spam_rates(message):
        counts[int(10 * rate)] += bool(clue.weight)
    scale = _LONGEST_BAR / max(*counts, _LONGEST_BAR)
    rows = (f"  {i / 10:.2f} {n:6} {'#' * round(n * scale)}".rstrip() for i, n in enumerate(counts))
    return ["  from tokens", *rows]


def token_table(engine: Engine, message: bytes, probability: float) -> list[str]:
    """Every token with its counts, the hammiest first, between a heading and two summary rows."""
    all_ham, all_spam = engine.message_counts()
    rates = sorted(engine.spam_rates(message), key=lambda pair: (pair[1], pair[0].token))
    lines = [f"  {'token':<34} {'n':>6}  {'good':>8}  {'bad':>8}  {'chance':>8} used"]
    for clue, rate in rates:
        name = '"' + ascii(clue.token)[1:-1] + '"'  # a header must stay ASCII
        lines.append(
            f"  {name:<34} {clue.ham + clue.spam:6}  {clue.ham / max(all_ham, 1):.6f}  "
            f"{clue.spam / max(all_spam, 1):.6f}  {rate:.6f} {'+' if clue.weight else '-'}"
        )
    used = sum(bool(clue.weight) for clue, _ in rates)
    return [*lines, f"  {'tokens used':<34} {used:6}", f"  {'probability':<34} {probability:.6f}"]


def query(engine: Engine) -> list[str]:
    """The settings in force, as lines of a configuration file."""
    shown = engine.settings | {
        "bogofilter_dir": engine.settings.directory(),
        "wordlist": "",
        "spam_cutoff": f"{engine.cutoffs.spam:.6f}",
        "ham_cutoff": f"{engine.cutoffs.ham:.6f}",
    }
    lines = (f"{'' if value else '# '}{key:<18} = {value}".rstrip() for key, value in shown.items())
    return [*(f"# {line.strip()}" for line in VERSION), *lines]
