"""bogofilter's word list, as `bogoutil -d` prints it, under the tokens that are ours too."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from minrisk.errors import MinriskError, quoted
from minrisk.mail.spelling import normalized
from minrisk.mail.tokens import token_id

_MESSAGES = b".MSG_COUNT"
_ENCODING, _RAW_BYTES = b".ENCODING", 1
_MOST_MESSAGES = 2**31 - 1
# bogofilter's tags, with our names for those fields. It has one more tag for all other fields.
_FIELDS = {
    "subj": "subject",
    "from": "from",
    "to": "to",
    "rcvd": "received",
    "rtrn": "return-path",
}


class WordList(NamedTuple):
    """How many good messages and spams a list has counted, and how many had each token."""

    ham: int
    spam: int
    counts: dict[int, tuple[int, int]]  # ham and spam, by the token's id


def read_wordlist(lines: Iterable[bytes], name: str) -> WordList:
    """Check a whole list of `TOKEN SPAM HAM DATE` lines, so that a damaged one imports nothing."""
    totals, charset = None, "utf-8"
    in_ham: Counter[int] = Counter()
    in_spam: Counter[int] = Counter()
    for number, line in enumerate(lines, 1):
        if not (words := line.removeprefix(b"\xef\xbb\xbf").split()):
            continue
        token, *numbers = words
        if not (len(numbers) in (2, 3) and all(n.isdigit() and len(n) <= 10 for n in numbers)):
            raise MinriskError(
                f"{name}, line {number} is not TOKEN SPAM HAM DATE, but "
                f"{quoted(line.strip().decode('utf-8', 'replace'))}. Nothing was imported. "
                "Give what `bogoutil -d ~/.bogofilter/wordlist.db` prints."
            )
        spam, ham = (min(int(count), _MOST_MESSAGES) for count in numbers[:2])
        if token == _MESSAGES:
            totals = ham, spam
        elif token == _ENCODING and spam == _RAW_BYTES:
            charset = "latin-1"  # bogofilter's own default for lists from before Unicode
        elif not token.startswith(b"."):  # the rest of its notes to itself
            for ours in _our_tokens(token.decode(charset, "replace")):
                in_ham[ours] += ham
                in_spam[ours] += spam
    if totals is None:
        raise MinriskError(
            f"{name} has no {_MESSAGES.decode()} line, which says how much mail it has counted. "
            "Give all that `bogoutil -d ~/.bogofilter/wordlist.db` prints."
        )
    all_ham, all_spam = totals
    if bool(all_ham) != bool(all_spam):
        raise MinriskError(f"{name} has counted only one kind of mail, so it can tell nothing.")
    # A message may have had a word in two letter cases, and is then in the sum twice.
    counts = {i: (min(in_ham[i], all_ham), min(in_spam[i], all_spam)) for i in in_ham}
    return WordList(all_ham, all_spam, {i: pair for i, pair in counts.items() if any(pair)})


def _our_tokens(theirs: str) -> Iterator[int]:
    """The ids under which we would have counted a message that has this token."""
    tag, _, word = (theirs if theirs.isascii() else normalized(theirs)).rpartition(":")
    if not tag and "." in word:
        spellings = {f"url:{word.lower()}"}  # it keeps a host's name whole
    elif not tag:
        spellings = {word, word.lower()}
    elif tag == "subj":
        spellings = {f"subject:{word}", f"subject:{word.lower()}"}
    else:
        spellings = {f"{_FIELDS[tag]}:{word}"} if tag in _FIELDS else set()
    return (token_id(spelling.encode()) for spelling in spellings)
