"""Configuration, in bogofilter's files and with its keys, for both commands."""

import os
import re
from collections.abc import Iterable

from minrisk.errors import MinriskError, hint, quoted
from minrisk.mail.marks import Marks

SYSTEM_FILE = "/etc/bogofilter.cf"

DEFAULTS = {
    "bogofilter_dir": "",
    "wordlist": "",
    "user_config_file": "~/.bogofilter.cf",
    "spam_cutoff": "",
    "ham_cutoff": "",
    "thresh_update": "0",
    "spam_header_name": Marks().field,
    "spam_header_place": "",
    "spam_subject_tag": "",
    "unsure_subject_tag": "",
    "spamicity_tags": "Spam, Ham, Unsure",
    "spamicity_formats": "%0.6f, %0.6f, %0.6f",
    "header_format": "%h: %c, tests=bogofilter, spamicity=%p, version=%v",
    "terse": "no",
    "terse_format": "%1.1c %f",
    "log_header_format": "%h: %c, spamicity=%p, version=%v",
    "log_update_format": "register-%r, %w words, %m messages",
    "stats_in_header": "yes",
    "syslog_tag": "",
    "use_syslog": "no",
    "ham_true": "no",
}
# These tune bogofilter's own score and database. They are accepted, and have no effect.
IGNORED_KEYS = """robs robx min_dev sp_esf ns_esf unicode charset_default block_on_subnets
    replace_nonascii_characters timestamp db_cachesize db_transaction db_log_autoremove
    db_txn_durable min_token_len max_token_len max_multi_token_len multi_token_count token_count
    token_count_min token_count_max""".split()
# bogofilter also takes any long flag as a key. These change nothing here, as flags or as keys.
_IGNORED_FLAGS = "timestamp_date debug_flags debug_to_stdout no_header_tags report_unsure".split()
_SYNONYMS = {"nonspam_exits_zero": "ham_true"}
_SWITCHES = ("terse", "stats_in_header", "use_syslog", "ham_true")
_DIRECTORY_VARIABLES = ("BOGOFILTER_DIR", "BOGODIR")

_YES, _NO = ("yes", "y", "true", "t", "on", "1"), ("no", "n", "false", "f", "off", "0")


class Settings(dict[str, str]):
    """Every key's value as text, checked as it is set."""

    def __init__(self) -> None:
        super().__init__(DEFAULTS)

    def set(self, key: str, value: str, where: str) -> None:
        """Set a key, in either spelling. `where` opens the message if it cannot be."""
        key = key.lower().replace("-", "_")
        key = _SYNONYMS.get(key, key)
        if key in IGNORED_KEYS or key in _IGNORED_FLAGS:
            return
        if key not in DEFAULTS:
            advice = hint(key, [*DEFAULTS, *IGNORED_KEYS])
            raise MinriskError(f"{where}: there is no setting {quoted(key)}. {advice}")
        if wanted := _requirement(key, value):
            raise MinriskError(f"{where}: {key} must be {wanted}, not {quoted(value)}.")
        if key != "wordlist" or _precedence(value) < _precedence(self[key]):
            self[key] = value

    def read(self, path: str) -> None:
        """Apply a file of `key = value` lines. Its comments may be in any charset."""
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(file, 1):
                line = line.partition("#")[0].strip()
                if line and not line.startswith(";"):
                    if line.encode("utf-8", "replace").decode() != line:
                        raise MinriskError(f"{path}, line {number} is not UTF-8. Save it as that.")
                    key, value = [*re.split(r"\s*=\s*|\s+", line, maxsplit=1), ""][:2]
                    if not key.lower().endswith(("tag", "format")):  # whose text may have one
                        value = re.split(r"\s;", value)[0].strip()
                    self.set(key, value, f"{path}, line {number}")

    def is_on(self, key: str) -> bool:
        return self[key].lower() in _YES

    def number(self, key: str) -> float | None:
        return float(self[key]) if self[key] else None

    def for_verdict(self, key: str, verdict: str) -> str:
        """One of a setting's entries for spam, ham and unsure. The last may be left out."""
        entries = self[key].split("," if "," in self[key] else None)
        entries += DEFAULTS[key].split(",")[len(entries) :]
        return entries[("spam", "ham", "unsure").index(verdict)].strip()

    def marks(self) -> Marks:
        keys = ("spam_header_name", "spam_header_place", "spam_subject_tag", "unsure_subject_tag")
        return Marks(*(self[key] for key in keys))

    def directory(self) -> str:
        """Where the store is: beside a configured word list, or else by the usual rules."""
        usual = self["bogofilter_dir"] or "~/.bogofilter"
        beside = os.path.dirname(_wordlist_items(self["wordlist"])[2]) if self["wordlist"] else ""
        return os.path.abspath(os.path.join(*map(os.path.expanduser, (usual, beside))))


def load_settings(
    files: Iterable[str] | None = None, overrides: Iterable[tuple[str, str]] = ()
) -> Settings:
    """The settings of the system's and the user's files, or of `files`, and then the `overrides`.

    As in bogofilter, a directory from the environment beats the usual files, but not those named.
    """
    settings, overrides = Settings(), list(overrides)
    if files is None:
        if os.path.exists(SYSTEM_FILE):
            settings.read(SYSTEM_FILE)
        own = os.path.expanduser((settings | dict(overrides))["user_config_file"])
        if os.path.exists(own):
            settings.read(own)
    if directory := next(filter(None, map(os.environ.get, _DIRECTORY_VARIABLES)), None):
        settings["bogofilter_dir"] = directory
    for path in files or ():
        settings.read(path)
    if "bogofilter_dir" in dict(overrides):
        settings["wordlist"] = ""  # a directory given outright beats a file's word lists
    for key, value in overrides:
        settings.set(key, value, "The command line")
    return settings


def _wordlist_items(value: str) -> list[str]:
    """A word list's type, name, file and rank, which may be left out."""
    return [*(item.strip() for item in value.split("," if "," in value else None)), "0"][:4]


def _precedence(wordlist: str) -> float:
    """A word list's rank. bogofilter learns into the regular list that ranks lowest."""
    return int(_wordlist_items(wordlist)[3]) if wordlist.lower().startswith("r") else float("inf")


def _requirement(key: str, value: str) -> str | None:
    """What the value of `key` must be, if `value` is not that."""
    if key in ("spam_cutoff", "ham_cutoff", "thresh_update"):
        try:
            return None if 0 <= float(value) <= 1 else "from 0 to 1"
        except ValueError:
            return "a number from 0 to 1"
    if key in _SWITCHES and value.lower() not in _YES + _NO:
        return "yes or no"
    if key == "spam_header_name" and not re.fullmatch("[!-9;-~]+", value):
        return "a field's name, without spaces or a colon"
    if key == "wordlist" and not re.fullmatch(
        r"(?i)[ri].*,.*,.+,\d{1,9}", ",".join(_wordlist_items(value))
    ):
        return "TYPE,NAME,FILE,RANK"
    return None
