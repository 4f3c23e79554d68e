"""The model file: versioned JSON, whose keys are the fields of the model's own values.

Renaming one of those fields therefore changes the format, and needs a new version with a migration.
To store more, add a field to `Model` or to any dataclass within it, with a default that gives the
answers of the files that lack it. `Decoder.value` reads it by its declared type.
"""

import hashlib
import json
import math
import os
import re
from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from functools import cache, partial
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from minrisk.arrays import Floats
from minrisk.atomic import replacing
from minrisk.decision import Loss
from minrisk.decision.loss import arguments_of
from minrisk.errors import MinriskError
from minrisk.table.data.bounds import LARGEST_MODEL_FILE, MOST_MODEL_VALUES
from minrisk.table.data.labels import joined
from minrisk.table.features.roles import STORED_REASONS, Role
from minrisk.table.features.rows import Features
from minrisk.table.features.schema import KINDS, PRESENCE, Column, Schema
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.counts.moments import Moments
from minrisk.table.model.counts.residuals import Residuals
from minrisk.table.model.counts.scatter import Scatter
from minrisk.table.model.counts.sparse import SparseCells
from minrisk.table.model.counts.tally import Tally
from minrisk.table.model.model import AMOUNT, CALIBRATION, Model
from minrisk.table.model.terms.amount import Amount
from minrisk.table.model.terms.bag import Bag
from minrisk.table.model.terms.base import Term
from minrisk.table.model.terms.boosted import BoostedTrees
from minrisk.table.model.terms.calibrated import Calibrated
from minrisk.table.model.terms.category import Category, WeightedCategory
from minrisk.table.model.terms.challenger import Challenger, Likelihood
from minrisk.table.model.terms.characteristic import BinnedNumber, GroupedLevels
from minrisk.table.model.terms.combination import Combination
from minrisk.table.model.terms.discriminant import Discriminant, Products
from minrisk.table.model.terms.forest import Forest
from minrisk.table.model.terms.gaussian import Gaussian, WeightedGaussian
from minrisk.table.model.terms.grid import Curve, Interaction
from minrisk.table.model.terms.number import Numbers
from minrisk.table.model.terms.text import WeightedWords, Words
from minrisk.table.model.trees import Tree
from minrisk.table.settings import ESTIMATE, MODELS, MOST_BAGS

T = TypeVar("T")

FORMAT = "minrisk model"
VERSION = 3
MIXTURE = "mixture"  # the `model` of a file that holds no classifier

_FIRST_WITH_CHECKSUM = 3
_AS_WRITTEN = b'{"format":"minrisk model",'  # how a file starts until a tool lays it out anew
_SIGNATURE = re.compile(rb'minrisk model|"version":\d+,"checksum"')  # one flipped bit spares one

_TERMS: dict[str, tuple[type, type]] = {
    "category": (Category, Tally),
    "numbers": (Numbers, Moments),
    "words": (Words, Tally),
    "gaussian": (Gaussian, Scatter),
    "weighted category": (WeightedCategory, Tally),
    "weighted words": (WeightedWords, Tally),
    "weighted gaussian": (WeightedGaussian, Scatter),
    "calibrated": (Calibrated, Cells),
    "binned number": (BinnedNumber, Cells),
    "grouped levels": (GroupedLevels, Tally),
    "curve": (Curve, Cells),
    "interaction": (Interaction, Cells),
    "combination": (Combination, SparseCells),
    "linear": (Discriminant, Products),
    "forest": (Forest, Cells),
    "boosted trees": (BoostedTrees, Cells),
    "challenger": (Challenger, Likelihood),
    "amount": (Amount, Residuals),
    "bag": (Bag, Cells),
}
_TERM_NAMES = {term: name for name, (term, _) in _TERMS.items()}
_hints = cache(get_type_hints)


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write the model, replacing any earlier file only once all is written."""
    write(_plain_model(model), path)


def write(content: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Write a model file that holds `content`, under a fresh header and checksum."""
    sizes: list[int] = []  # of its arrays, which may be few bytes and yet too many to read

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            sizes.append(_room_for(value.shape))
        return _plain(value)

    text = _canonical(content | {"format": FORMAT, "version": VERSION, "checksum": ""}, plain)
    if len(text) >= LARGEST_MODEL_FILE or sum(sizes) > MOST_MODEL_VALUES:
        raise MinriskError(
            f"The model would be past the limit of {LARGEST_MODEL_FILE:,} bytes or "
            f"{MOST_MODEL_VALUES:,} numbers. Leave out its columns with the most levels or words, "
            "or fit fewer bags."
        )
    with replacing(path, kind="model") as file:
        file.write(text.replace(b'"checksum":""', b'"checksum":"%b"' % _checksum(text), 1) + b"\n")


def _room_for(shape: tuple[int, ...]) -> int:
    return math.prod(max(length, 1) for length in shape)


def _checksum(text: bytes) -> bytes:
    return hashlib.sha256(text).hexdigest().encode()


def _canonical(document: dict[str, Any], plain: Callable[[Any], Any]) -> bytes:
    """The one spelling of a document: its header, and then the rest with all keys sorted."""
    rest = dict(document)
    header = {key: rest.pop(key, None) for key in ("format", "version", "checksum")}
    dumps = partial(json.dumps, default=plain, allow_nan=False, separators=(",", ":"))
    return f"{dumps(header)[:-1]},{dumps(rest, sort_keys=True)[1:]}".encode()


def _is_intact(text: bytes, document: dict[str, Any]) -> bool:
    """Whether the checksum is that of the file as it was written, with the checksum left empty."""
    checksum = str(document["checksum"]).encode(errors="replace")
    if not text.startswith(_AS_WRITTEN):
        try:
            text = _canonical(document, _plain)
        except (ValueError, RecursionError):
            return False
    blanked = text.rstrip(b"\r\n").replace(checksum, b"", 1)
    return _checksum(blanked) == checksum


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model, and check all that the compiled loops take on trust."""
    return parse(read(path), os.fspath(path))


def read(path: str | os.PathLike[str]) -> bytes:
    name = os.fspath(path)
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size > LARGEST_MODEL_FILE:
            raise MinriskError(f"{name} is past a model's limit of {LARGEST_MODEL_FILE:,} bytes.")
        return file.read(LARGEST_MODEL_FILE)


def parse(text: bytes, name: str) -> Model:
    document = opened(text, name)
    if document.get("model") == MIXTURE:
        raise MinriskError(
            f"{name} holds a mixture, which has no classes. Open it in Python, or give it to "
            "`minrisk anomalies --usual`."
        )
    return decoded(document, name, from_document)


def opened(text: bytes, name: str) -> dict[str, Any]:
    """The document in a model file, once its format, version and checksum have been checked."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        problem = "is a damaged model file" if _SIGNATURE.search(text[:99]) else "is no model file"
        raise MinriskError(f"{name} {problem}. `minrisk fit` writes one.")
    version = document.get("version")
    damaged = "checksum" in document and not _is_intact(text, document)
    if isinstance(version, int) and version > VERSION:
        doubt = "is a damaged model file, or " if damaged else ""
        raise MinriskError(
            f"{name} {doubt}has the format version {version}, which is newer than the {VERSION} "
            "that this minrisk reads. Upgrade minrisk."
        )
    is_due = version in range(_FIRST_WITH_CHECKSUM, VERSION + 1)
    if damaged or (is_due and "checksum" not in document):
        raise MinriskError(
            f"{name} is a damaged model file: its checksum shows that it has changed since it was "
            "saved. Restore it from a copy, or fit it again."
        )
    return document


def decoded(document: dict[str, Any], name: str, build: Callable[[dict[str, Any]], T]) -> T:
    """What `build` makes of a document. Any failure of it means that the file is damaged."""
    try:
        _require(
            1 <= Decoder().value(int, document["version"]) <= VERSION, "its version is unknown"
        )
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            return build(document)
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200].rstrip(".")
        raise MinriskError(f"{name} is a damaged model file: {cause}. Fit it again.") from None


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, np.ndarray):
        return _plain_array(value)
    if isinstance(value, Tree):  # most readers of JSON would round a longer number
        masks = [mask if mask < 2**53 else f"{mask:x}" for mask in value.masks]
        return {"axes": value.axes, "masks": masks}
    if isinstance(value, Model):
        return _plain_model(value)
    if isinstance(value, Loss):
        return _plain_loss(value)
    name = {"term": _TERM_NAMES[type(value)]} if type(value) in _TERM_NAMES else {}
    return name | _by_field(value)


def _by_field(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _plain_model(model: Model) -> dict[str, Any]:
    document = _by_field(model) | {"extent": np.nan_to_num(model.extent)}
    if isinstance(model.priors, dict):
        document["priors"] = list(model.priors.items())
    return {"model": document.pop("kind"), **document}


def _plain_loss(loss: Loss) -> dict[str, Any]:
    """JSON's keys are text, and labels keep their type, so mappings are written as pairs."""
    arguments = arguments_of(loss)
    costs = arguments.pop("costs")
    cells, matrix = [], costs
    if isinstance(costs, dict):
        cells, matrix = [[true, *cell] for true in costs for cell in costs[true].items()], None
    return {"cells": cells, "matrix": matrix, **{k: [*v.items()] for k, v in arguments.items()}}


def _plain_array(array: Floats) -> dict[str, Any]:
    """Flat values; if most are 0, only the others and where they are."""
    values, where = array.ravel(), {}
    if np.count_nonzero(values) < len(values) / 4:
        where["at"] = np.flatnonzero(values).tolist()
        values = values[values != 0]
    whole = (abs(values) < 2**53).all() and not (values % 1).any()
    return {
        "shape": array.shape,
        **where,
        "values": (values.astype(int) if whole else values).tolist(),
    }


class Decoder:
    """Builds values from JSON by their declared types, and refuses anything else."""

    def __init__(self) -> None:
        self._room = MOST_MODEL_VALUES

    def model(self, raw: dict[str, Any]) -> Model:
        loss, priors = self.loss(raw["loss"]), raw["priors"]
        priors = priors if priors in (None, ESTIMATE) else dict(priors)
        model: Model = self.record(Model, raw, kind=raw["model"], loss=loss, priors=priors)
        _check_model(model)
        return model

    def loss(self, raw: dict[str, Any]) -> Loss:
        costs: dict[Any, Any] = {}
        for true, action, cost in raw["cells"]:
            costs.setdefault(true, {})[action] = cost
        others = {name: dict(raw.get(name, ())) for name in ("actions", "worth", "spend")}
        return Loss(raw["matrix"] or costs, **others)

    def term(self, raw: dict[str, Any]) -> Any:
        term, counts = _TERMS[raw["term"]]
        return self.record(term, raw, counts=self.value(counts, raw["counts"]))

    def record(self, cls: type, raw: dict[str, Any], /, **known: Any) -> Any:
        """A dataclass, of the `known` fields and those in `raw`. Any others take their defaults."""
        names = [field.name for field in fields(cls) if field.name not in known]
        given = [name for name in names if name in raw or name in _required(cls)]
        return cls(**known, **{name: self.value(_hints(cls)[name], raw[name]) for name in given})

    def value(self, hint: Any, raw: Any) -> Any:
        if hint == Floats:
            return self.array(raw)
        if hint is Model:
            return self.model(raw)
        if hint is Loss:
            return self.loss(raw)
        if get_origin(hint) is Term:
            return self.term(raw)
        if isinstance(hint, type) and issubclass(hint, Enum):
            return hint(raw)
        if hint is Tree:
            raw = raw | {"masks": [int(m, 16) if type(m) is str else m for m in raw["masks"]]}
        if hint is Column and "reason" in raw:  # formats 1 and 2
            raw = raw | {"role": STORED_REASONS.get(raw["reason"], Role.PLAIN)}
        if is_dataclass(hint) and isinstance(hint, type):
            return self.record(hint, raw)
        if get_origin(hint) is tuple:
            _require(isinstance(raw, list), "a list is no list")
            item = get_args(hint)[0]
            if item in (str, int) and set(map(type, raw)) <= {item}:  # quick, as these are long
                return tuple(raw)
            return tuple(self.value(item, each) for each in raw)
        if get_origin(hint) in (Union, UnionType):
            options = [option for option in get_args(hint) if option is not type(None)]
            if raw is not None and len(options) == 1:
                return self.value(options[0], raw)
            return self.value(next((h for h in get_args(hint) if _is_a(h, raw)), type(None)), raw)
        _require(_is_a(hint, raw), "a value has the wrong type")
        _require(hint is not float or math.isfinite(raw), "a number is not finite")
        return float(raw) if hint is float else raw

    def array(self, raw: dict[str, Any]) -> Floats:
        shape = self.value(tuple[int, ...], raw["shape"])
        _require(len(shape) <= 3 and min(shape) >= 0, "an array has an impossible shape")
        self._room -= _room_for(shape)
        _require(self._room >= 0, f"its arrays pass the limit of {MOST_MODEL_VALUES:,} numbers")
        values = np.array(raw["values"], dtype=float)
        _require(values.ndim == 1 and np.isfinite(values).all(), "an array holds no numbers")
        if "at" not in raw:
            return values.reshape(shape)
        array = np.zeros(shape)
        array.reshape(-1)[np.array(raw["at"], dtype=np.intp)] = values
        return array


@cache
def _required(cls: type) -> set[str]:
    return {f.name for f in fields(cls) if f.default is MISSING and f.default_factory is MISSING}


def _is_a(hint: Any, raw: Any) -> bool:
    if is_dataclass(hint) and isinstance(hint, type):
        names = {field.name for field in fields(hint)}
        return isinstance(raw, dict) and _required(hint) <= set(raw) <= names
    return type(raw) is hint or (hint is float and type(raw) is int)


def from_document(document: dict[str, Any]) -> Model:
    return Decoder().model(document)


def _check_model(model: Model) -> None:
    schema, classes = model.schema, len(model.classes)
    _require(model.kind in (*MODELS, CALIBRATION, AMOUNT), "its kind of model is unknown")
    amounts = [isinstance(term, Amount) for term in model.terms]
    _require(amounts == [True] if model.kind == AMOUNT else not any(amounts), "it mixes two kinds")
    _require(
        classes and joined(model.classes)[0] == [*model.classes], "its classes are not in order"
    )
    _require(not model.decay or model.decay.half_life > 0, "its half-life is not above 0")
    check_schema(schema)
    _require(
        model.totals.shape == model.intercepts.shape == (len(model.survey.bias),) == (classes,)
        and (model.totals >= 0).all()
        and len(model.units) in (0, classes)
        and min(model.units, default=1) > 0
        and model.extent.shape == (2, len(schema.numbers))
        and len(model.survey.influence) == len(schema.used),
        "its totals do not match its classes and columns",
    )
    for i, term in enumerate(model.terms):
        _require(term.is_valid(schema, classes), f"term {i} does not match its classes and columns")
    for each in model.bags or [model]:
        weights = sum(len(term.weights) for term in each.weighted_terms)
        _require(
            not each.challenger or len(each.challenger.planned) == weights, "it lacks a weight"
        )
    _require(not model.effects or model.effects.is_valid(schema, classes), "its effects do not fit")
    _require(len(model.bags) != 1 and len(model.bags) <= MOST_BAGS, "it has one bag, or too many")
    # This derives every posterior, so that none fails later.
    model.log_likelihoods(Features.none(schema))
    _require(all(abs(each.weight) < 1e100 for each in model.formulas), "a weight is too large")


def check_schema(schema: Schema) -> None:
    _require(
        all(column.kind in (*KINDS, PRESENCE) for column in schema.columns)
        and len({column.name for column in schema.columns}) == len(schema.columns)
        and all(0 <= position < schema.width for position in schema.positions.values()),
        "its columns do not agree",
    )


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
