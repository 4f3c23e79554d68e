"""bogofilter's command line."""

import getopt
from collections import Counter
from typing import NamedTuple

from minrisk.errors import MinriskError, quoted
from minrisk.mail.settings import DEFAULTS, IGNORED_KEYS, Settings, load_settings

HELP = """\
usage: minrisk-bogofilter [FLAGS] < MESSAGE

Judge or learn mail, wherever bogofilter is wired in. The exit status is 0 for spam, 1 for ham,
2 for unsure, and 3 for any failure.

learning:
  -s, -n      learn as spam, as ham (-Ns and -Sn mean the same)
  -S, -N      forget, if it was learned as spam, as ham
  -u          judge, then learn the verdict unless it is unsure
input:
  -I FILE     read this in place of standard input
  -M          the input is an mbox
  -B PATH...  read these files, Maildirs or MH folders
  -b          read such paths from standard input, one a line
output:
  -p          copy the message, with the verdict in its header; -O FILE takes the copy
  -e          exit with 0 whatever the verdict
  -v          print the verdict; -vv adds a histogram, and -vvv lists the tokens
  -t, -T      print a letter and the probability; -TT prints the probability alone
  -l, -L TAG  write to the system log
settings:
  -d DIR      where the store is
  -o S[,H]    spam from probability S (0.9), ham up to H (0.5)
  -c FILE, -C read this configuration file, or none; --KEY=VALUE sets any key
  -Q, -V      print the settings, or the version

example:
  minrisk-bogofilter -s < junk.mbox
  minrisk-bogofilter -u -e -p < message.eml"""

_SHORT = "snSNupeMbBtTvlCVQhqUHDd:o:m:L:I:O:c:k:x:y:"
_LONG = {
    "register-spam": "s",
    "register-ham": "n",
    "unregister-spam": "S",
    "unregister-nonspam": "N",
    "update-as-scored": "u",
    "passthrough": "p",
    "ham-true": "e",
    "nonspam-exits-zero": "e",
    "classify-mbox": "M",
    "classify-stdin": "b",
    "classify-files": "B",
    "terse": "t",
    "fixed-terse-format": "T",
    "verbosity": "v",
    "use-syslog": "l",
    "no-config-file": "C",
    "version": "V",
    "query": "Q",
    "help": "h",
    "quiet": "q",
    "report-unsure": "U",
    "no-header-tags": "H",
    "debug-to-stdout": "D",
    "input-file=": "I",
    "output-file=": "O",
    "config-file=": "c",
    "debug-flags=": "x",
    "timestamp-date=": "y",
}
_KEYS = {"d": ["bogofilter_dir"], "L": ["syslog_tag"], "o": ["spam_cutoff", "ham_cutoff"]}
_SWITCHED_ON_BY = {"l": "use_syslog", "e": "ham_true"}
_CLASHES = ("sn", "sS", "nN", "SN", "us", "un", "uS", "uN", "bB", "BI")


class Flags(NamedTuple):
    """A command line: how often each short flag came, the files it names, and the settings."""

    given: Counter[str]
    paths: list[str]
    input: str | None
    output: str | None
    settings: Settings


def parse(argv: list[str]) -> Flags:
    """Read the command line and the configuration that it chooses."""
    options, paths = _options(argv)
    given = Counter(name for name, _ in options)
    for pair in _CLASHES:
        if all(given[flag] for flag in pair):
            raise MinriskError(f"-{pair[0]} and -{pair[1]} cannot be used together.")
    if paths and not given["B"]:
        raise MinriskError(f"Unexpected {quoted(paths[0])}. Name files after -B, or one with -I.")
    if given["B"] and not paths:
        raise MinriskError("-B needs at least one path.")
    if given["O"] and not given["p"]:
        raise MinriskError("-O names the copy that -p makes, so it needs -p.")
    overrides = [(name, value) for name, value in options if len(name) > 1]
    files = [value for name, value in options if name == "c"]
    settings = load_settings(files if files or given["C"] else None, overrides)
    given.update(flag for flag, key in _SWITCHED_ON_BY.items() if settings.is_on(key))
    values = dict(options)
    return Flags(given, paths, values.get("I"), values.get("O"), settings)


def _options(argv: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Each option as a short flag's letter or a setting's key, with its value; and the rest."""
    # Some come both with a value and without, which `getopt` has no way to say.
    keys = [key.replace("_", "-") for key in (*DEFAULTS, *IGNORED_KEYS)]
    words = []
    for word in argv:
        name, equals, value = word.partition("=")
        if equals and name == "--classify-files":
            words += ["-B", value]
        elif equals and name[2:] in _LONG and name[2:] in keys:
            words.append(f"{name}-value={value}")
        else:
            words.append(word)
    valued = [f"{key}-value=" if key in _LONG else f"{key}=" for key in keys]
    try:
        found, rest = getopt.gnu_getopt(words, _SHORT, [*_LONG, *valued])
    except getopt.GetoptError as error:
        raise MinriskError(f"{error.msg}. See --help.") from None
    options = []
    for flag, value in found:
        name = flag.lstrip("-")
        name = _LONG.get(name) or _LONG.get(f"{name}=") or name.removesuffix("-value")
        if name in _KEYS:
            values = value.split(",", len(_KEYS[name]) - 1)
            options += [pair for pair in zip(_KEYS[name], values, strict=False) if pair[1]]
        else:
            options.append((name.replace("-", "_"), value))
    return options, rest
