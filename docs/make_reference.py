"""Write reference.md from the public signatures and docstrings. `make docs` runs this."""

import ast
import inspect
import re
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path

import minrisk
import minrisk.report

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """\
# API reference

Every public name in Python. `make docs` writes this page from the docstrings, so change those.
For the commands, see `minrisk COMMAND --help`.
"""

_GOOGLE = re.compile(r"(\w[\w ]*):\n((?: {4}.*\n?)+)")
_NUMPY = re.compile(r"(\w[\w ]*)\n-{3,}\n((?:.+\n?)+)")
_ENTRY = re.compile(r"^(?=\S)", re.MULTILINE)


def sections():
    """Each part of the page, with its classes and functions."""
    modules = minrisk, minrisk.report
    found = {m.__name__: [getattr(m, name) for name in m.__all__] for m in modules}
    offered = [value for values in found.values() for value in values]
    results = []
    for value in (queue := offered.copy()):
        for kind in _given_back(value):
            if kind not in queue and not any(_is_base(kind, each) for each in offered):
                queue.append(kind)
                results.append(kind)
    return found | {"Results": sorted(results, key=lambda kind: kind.__name__)}


def members(kind):
    """A class's public methods and properties, less those that it has from another library."""
    found = {}
    for base in reversed(_own_bases(kind)):
        for name, member in vars(base).items():
            if not isinstance(member, property | cached_property):
                member = getattr(base, name, None)
            if not name.startswith("_") and _is_ours(_function(member)):
                found[name] = member
    return dict(sorted(found.items()))


def docstring(value, member=None):
    """That of a class or function, or of a class's member, which may inherit one of ours."""
    if member is None:
        text = value.__doc__ or ""
        # A dataclass or a named tuple makes one up from its signature.
        return "" if text.startswith(f"{value.__name__}(") else inspect.cleandoc(text)
    texts = (getattr(base, member).__doc__ for base in _own_bases(value) if member in vars(base))
    return inspect.cleandoc(next(filter(None, texts), ""))


def page():
    parts = sections()
    blocks = [INTRODUCTION]
    for title, values in parts.items():
        links = (f"[{value.__name__}](#{value.__name__.lower()})" for value in values)
        blocks.append(f"- **{title}:** {', '.join(links)}")
    for title, values in parts.items():
        blocks.append(f"## {title}")
        if title == "Results":
            blocks.append("The names above give these back. They are not imported or built.")
        for value in values:
            blocks += _entry(value, callable_=title != "Results")
    return "\n\n".join(block.strip() for block in blocks if block) + "\n"


def _entry(value, callable_):
    name, text = value.__name__, docstring(value)
    yield f"### {name}"
    if callable_ and not _is_base(Exception, value):
        yield f"`{name}{_signature(value)}`"
    yield _markdown(text)
    if not inspect.isclass(value):
        return
    if unnamed := [field for field in _fields(value) if not re.search(rf"(?m)^ +{field}:", text)]:
        yield f"Fields: {', '.join(f'`{field}`' for field in unnamed)}."
    for member, found in members(value).items():
        yield f"#### `{name}.{member}{_signature(found) if callable(found) else ''}`"
        yield _markdown(docstring(value, member))


def _signature(function):
    """Without annotations, which each version of Python and NumPy spells in its own way."""
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature(
        [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    )


def _markdown(text):
    return "\n\n".join(map(_paragraph, text.split("\n\n")))


def _paragraph(text):
    """An example as code, and a section of arguments or attributes as a list."""
    if text.startswith(">>>"):
        return f"```pycon\n{text}\n```"
    if section := _GOOGLE.fullmatch(text):
        entries = _ENTRY.split(inspect.cleandoc("\n" + section[2]))
    elif section := _NUMPY.fullmatch(text):
        entries = [entry.replace("\n", ".\n", 1) for entry in _ENTRY.split(section[2])]
    else:
        return text
    lines = (re.sub(r"^([\w, ]+?) ?:", r"`\1`:", " ".join(entry.split())) for entry in entries)
    return f"{section[1]}:\n\n" + "\n".join(f"- {line}" for line in lines if line)


def _given_back(value):
    """Our classes that a function returns, or that a class's fields and members do."""
    if inspect.isclass(value):
        for base in _own_bases(value):
            for name, annotation in inspect.get_annotations(base).items():
                if not name.startswith("_"):
                    yield from _classes_in(annotation, base.__module__)
        for member in members(value).values():
            yield from _given_back(_function(member))
    else:
        yield from _classes_in(inspect.get_annotations(value).get("return"), value.__module__)


def _classes_in(annotation, module):
    for word in re.findall(r"[\w.]+", str(annotation)):
        home, _, name = word.rpartition(".")
        if not home.startswith("minrisk."):  # the annotation is text, in the module's own names
            imported = _imports(module)
            home = f"{imported.get(home)}.{home}" if home else imported.get(name, module)
        if home.startswith("minrisk.") and not name.startswith("_"):
            kind = getattr(import_module(home), name, None)
            if inspect.isclass(kind) and _is_ours(kind):
                yield from kind.__subclasses__() if inspect.isabstract(kind) else [kind]


@cache
def _imports(module):
    """Where each name in a module comes from, also those that only a type checker imports."""
    nodes = ast.walk(ast.parse(inspect.getsource(import_module(module))))
    imports = (node for node in nodes if isinstance(node, ast.ImportFrom))
    return {alias.name: node.module for node in imports for alias in node.names}


def _fields(kind):
    names = (name for base in _own_bases(kind)[::-1] for name in inspect.get_annotations(base))
    return [name for name in dict.fromkeys(names) if not name.startswith("_")]


def _function(member):
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    return function if inspect.isroutine(function) else None


def _own_bases(kind):
    return [base for base in kind.__mro__ if _is_ours(base)]


def _is_base(kind, value):
    return inspect.isclass(value) and issubclass(value, kind)


def _is_ours(value):
    return (getattr(value, "__module__", None) or "").startswith("minrisk.")


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
