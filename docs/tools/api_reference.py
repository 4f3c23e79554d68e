"""Choose what mkdocstrings shows: the public names, and the results that they return."""

import json
import re
from functools import cache
from pathlib import Path

import griffe

import minrisk
import minrisk.report

# The heading of reference.md under which each package's names go.
HEADINGS = {
    "table": "Tables",
    "decision": "Tables",
    "files": "Tables",
    "rates": "Rates and A/B tests",
    "theory": "Known distributions",
    "mail": "Mail",
    "report": "Charts",
    "errors": "Errors",
}
SUBJECTS = ("table", "rates", "theory", "mail")


@cache
def package():
    return griffe.load("minrisk", search_paths=[Path(__file__).parents[2] / "src"])


def find(path):
    """The definition behind a dotted path in minrisk, or None if there is none."""
    try:
        found = package()[path.removeprefix("minrisk.")]
        return found.final_target if found.is_alias else found
    except (KeyError, griffe.AliasResolutionError):
        return None


def package_of(entry):
    return entry.path.split(".")[1]


def members(entry):
    """A class's public methods, properties and fields, inherited ones included."""
    if not entry.is_class:
        return []
    public = (each for name, each in sorted(entry.all_members.items()) if name[0] != "_")
    # What only a method assigns is left to the class's docstring.
    return [each for each in public if each.annotation or each.labels != {"instance-attribute"}]


def headed(entry):
    """The names of the members that get a heading: all but the fields that the class describes."""
    named = re.findall(r"`(\w+)`|^(\w+(?:, \w+)*)(?: :|$)", entry.docstring.value, re.MULTILINE)
    described = {name for match in named for name in "".join(match).split(", ")}
    return [each.name for each in members(entry) if each.docstring or each.name not in described]


def returned(entry):
    """The subjects' classes that a function returns, or that a class's members do."""
    for each in members(entry) if entry.is_class else [entry]:
        if isinstance(each.annotation, griffe.Expr):
            names = (part for part in each.annotation.iterate() if isinstance(part, griffe.Expr))
            for kind in (find(name.canonical_path) for name in names):
                if kind is not None and kind.is_class and package_of(kind) in SUBJECTS:
                    yield from concrete(kind)


def concrete(kind):
    """The class itself or, if it is abstract, those that its module derives from it."""
    if not any("abstractmethod" in each.labels for each in kind.members.values()):
        return [kind]
    return [
        each for each in kind.module.classes.values() if not each.is_alias and kind in each.mro()
    ]


def entries():
    """The public classes and functions, and then their results."""
    modules = minrisk, minrisk.report
    public = [find(f"{module.__name__}.{name}") for module in modules for name in module.__all__]
    found = public.copy()
    for entry in found:
        found += [kind for kind in dict.fromkeys(returned(entry)) if kind not in found]
    return public, sorted(found[len(public) :], key=lambda kind: kind.name)


def fill(page):
    """The page, with a directive for each entry under its heading."""
    public, results = entries()
    for entry in reversed(public + results):
        options = {
            "members": headed(entry),
            "merge_init_into_class": entry in public,  # nobody builds a result
        }
        heading = f"## {HEADINGS[package_of(entry)]}\n"
        directive = f"\n::: {entry.path}\n    options: {json.dumps(options)}\n"
        page = page.replace(heading, heading + directive)
    return page
