"""What is offered is kept for good.

public.txt lists the names and flags, and defaults.txt their default values and choices. Add lines
to them, and never remove one.
"""

import argparse
import inspect
from importlib import import_module
from pathlib import Path

import polars as pl
from scipy import stats

import minrisk
import minrisk.report
from minrisk import BayesClassifier, Problem, compare, shrink
from minrisk.cli import COMMANDS

PINNED = Path(__file__).with_name("public.txt")
DEFAULTS = Path(__file__).with_name("defaults.txt")


def arguments(function):
    """Its parameters, which callers may give by name or, before any `*`, by position."""
    signature = inspect.signature(function)
    plain = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else 0)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(plain)).replace("=0", "=")


def members(kind, attributes=()):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("minrisk.")]
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    for name in {*names, *attributes} - {
        "set_fit_request",
        "set_partial_fit_request",
        "set_score_request",
    }:
        if not name.startswith("_"):
            member = getattr(kind, name, None)
            called = inspect.isfunction(member) or inspect.ismethod(member)
            yield f"{kind.__name__}.{name}{arguments(member) if called else ''}"


def names(module):
    for name in module.__all__:
        offered = getattr(module, name)
        plain = inspect.isclass(offered) and issubclass(offered, Exception)
        yield f"{module.__name__}.{name}{'' if plain else arguments(offered)}"
        if inspect.isclass(offered):
            yield from members(offered)


def results():
    """The members of the values that the public names give back."""
    table = pl.DataFrame({"x": ["a", "a", "b", "b"]})
    clf = BayesClassifier("naive").fit(table, [0, 0, 1, 1])
    (why,) = clf.explain(table[0])
    counts = {"successes": [1, 5], "trials": [9, 9]}
    line = Problem([stats.norm(0), stats.norm(1)])
    plane = Problem([stats.multivariate_normal([0, k]) for k in (0, 1)])
    values = [why, why.reasons[0], why.flips[0], compare(**counts), shrink(**counts)]
    values += [minrisk.rate(**counts), minrisk.plan(0.1, 5), minrisk.Dirichlet([1, 1]).average()]
    kinds = [{"amount": "x"}, {"rating": "x"}, {"events": "x", "exposure": "x"}]
    kinds += [{"successes": "x", "trials": "x"}]
    values += [minrisk.count_by_group({"x": [1, 2]}, **kind) for kind in kinds]
    values += [line.solve(), line.decide(0), plane.solve(), *plane.solve().boundaries]
    values += [line, clf]
    mixture = minrisk.Mixture(1).fit([[0], [1], [2]] * 9)
    (odd,) = mixture.explain([[99]])
    values += [mixture, odd, odd.cells[0]]
    values += [minrisk.evaluate(clf, table, [0, 0, 1, 1], folds=2), clf.audit(table)]
    return [
        each for value in values for each in members(type(value), getattr(value, "__dict__", ()))
    ]


def flags(parser=None, command="minrisk"):
    """Each flag as it is typed, with its argparse action."""
    if parser is None:
        for name in COMMANDS:
            parser = argparse.ArgumentParser()
            import_module(f"minrisk.cli.commands.{name}").configure(parser)
            yield from flags(parser, f"{command} {name}")
        return
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from flags(inner, f"{command} {name}")
        elif action.dest != "help":
            yield from ((f"{command} {flag}", action) for flag in action.option_strings)


def offered():
    return {*names(minrisk), *names(minrisk.report), *results(), *dict(flags())}


def defaults():
    values = [getattr(m, name) for m in (minrisk, minrisk.report) for name in m.__all__]
    functions = {}
    for value in [*values, type(compare(successes=[1, 5], trials=[9, 9]))]:
        found = inspect.getmembers(value, inspect.isroutine) if inspect.isclass(value) else []
        functions |= {f"{value.__name__}.{n}": f for n, f in [("", value), *found] if n[:1] != "_"}
    for name, function in functions.items():
        ours = getattr(function, "__module__", None) or ""
        if callable(function) and ours.startswith("minrisk.") and ours != "minrisk.errors":
            for each in inspect.signature(function).parameters.values():
                if each.default is not each.empty:
                    yield f"{name.rstrip('.')}({each.name}={each.default!r})"
    for flag, action in flags():
        yield from (f"{flag} may be {choice}" for choice in action.choices or ())
        if action.nargs:
            yield f"{flag} takes {action.nargs}"
        if action.default:
            yield f"{flag} is {action.default} by default"


def test_the_public_names_and_flags_are_the_pinned_ones():
    assert offered() == set(PINNED.read_text().splitlines())


def test_the_pinned_defaults_and_choices_hold():
    assert not set(DEFAULTS.read_text().splitlines()) - set(defaults())
