"""Whether a column identifies things, by its name and by how its cells repeat.

Only the standard library is imported, so that commands on counts can ask too.
"""

import re
import unicodedata
from functools import lru_cache

_FEWEST_CELLS = 20  # fewer may all differ by chance
_DISTINCT_SHARE = 0.98  # not all, since a table often has a few rows twice

# The patterns match a name's words, in lower case and without accents, with a space between two.
_PERSON = (
    "(?:customer|cust|cliente?|kunden?|klant|patient|paciente|user|usuario|utilisateur|visitor"
    "|subject|participant|member|mitglieds?|person|household|student|employee|emp|empleado"
    "|mitarbeiter|borrower|manager|agent|applicant|supplier|vendor|seller|buyer|subscriber|player)"
)
_ACCOUNT = "(?:account|acct|cuenta|conta|compte|konto)"
_THING = (
    "(?:row|order|invoice|serial|case|record|loan|policy|ticket|transaction|product|item|store"
    "|application|booking|claim|contract|session|device|shop|branch|campaign|company"
    "|pedido|factura|contrato|commande|dossier)"
)
_NUMBER = "(?:no|nr|nbr|num|number|nummer|#)"
_NUMERO = "(?:numero|nro|codigo|codice|cod|id)(?: d[eiou]l?)?"  # stands before its noun
_UNIT = re.compile(
    r"\b(?:id|uid|uuid|guid)$|^(?:[fps]k )?id\b"
    rf"|^(?:{_PERSON}|{_ACCOUNT}) ?(?:id|code|{_NUMBER})$"
    rf"|^(?:{_NUMERO}|code) ?(?:{_PERSON}|{_ACCOUNT})$"
    rf"|^(?:n|no|nr|num) ?(?:cliente?|{_ACCOUNT})$"
    rf"|\b(?:{_PERSON}|{_ACCOUNT}|{_THING})id$"
)
_PERSON_ALONE = re.compile(
    rf"{_PERSON}(?: ?name)?|(?:{_PERSON} ?)?(?:e ?mail(?: ?address)?|cookie)"
)
_SERIAL = re.compile(
    r"^(?:|index(?: level.*)?|row|unnamed.*|column 1)$"
    rf"|\b(?:{_NUMBER}|key|ref|reference|acct|numero|telefono|dni|cpf|matricula)$"
    rf"|(?:#|nummer|phone|ssn|sku|(?:{_PERSON}|{_ACCOUNT}|{_THING})(?:id|{_NUMBER}))$"
    rf"|^{_NUMERO} ?{_THING}$"
)
_CODE = re.compile(r"(?<!\bof )\bcode$|^(?:codigo|codice)\b")
_POSTCODE = re.compile(
    r"\b(?:zip|zip5|plz|fips|cep|postleitzahl|postnummer|postnr)$"
    r"|(?:zip|post|postal|area|pin) ?code|\b(?:codigo|codice|code|cod|kod) ?(?:postal|pocztowy)"
)


def all_differ(distinct: int, cells: int) -> bool:
    """Whether so many distinct values among so many cells are one for each row."""
    return cells >= _FEWEST_CELLS and distinct >= _DISTINCT_SHARE * cells


def names_unit(name: str) -> bool:
    """Whether the name is that of a person or a thing that several rows may be about.

    >>> [names_unit(name) for name in ("user", "ManagerID", "NumeroCliente", "paid", "users")]
    [True, True, True, False, False]
    """
    words = _words(name)
    return bool(_UNIT.search(words) or _PERSON_ALONE.fullmatch(words))


def names_identifier(name: str) -> bool:
    """Whether whole numbers under this name, if they all differ, only tell the rows apart.

    >>> [names_identifier(name) for name in ("CLIENTNUM", "Unnamed: 0", "number_of_calls")]
    [True, True, False]
    """
    words = _words(name)
    named = names_unit(name) or _SERIAL.search(words) or _CODE.search(words)
    return bool(named) and not _POSTCODE.search(words)


def names_code(name: str) -> bool:
    """Whether whole numbers under this name are labels, whose size means nothing.

    >>> [names_code(name) for name in ("Código Postal", "store_id", "lines of code", "week_no")]
    [True, True, False, False]
    """
    words = _words(name)
    return any(pattern.search(words) for pattern in (_POSTCODE, _CODE, _UNIT))


@lru_cache(1)  # the tests of one name come in a row
def _words(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name)
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=^ID)(?=[A-Z][a-z])", " ", bare)
    return " ".join(re.findall(r"[^\W_]+|#", spaced.lower()))
