"""What is offered is kept for good. public.txt lists it: add lines to it, and never remove one."""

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
    values += [line.solve(), line.decide(0), plane.solve(), *plane.solve().boundaries]
    values += [line, clf]
    return [
        each for value in values for each in members(type(value), getattr(value, "__dict__", ()))
    ]


def flags(parser, command):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from flags(inner, f"{command} {name}")
        else:
            yield from (
                f"{command} {flag}" for flag in action.option_strings if action.dest != "help"
            )


def offered():
    found = {*names(minrisk), *names(minrisk.report), *results()}
    for command in COMMANDS:
        parser = argparse.ArgumentParser()
        import_module(f"minrisk.cli.{command}").configure(parser)
        found.update(flags(parser, f"minrisk {command}"))
    return found


def test_the_public_names_and_flags_are_the_pinned_ones():
    assert offered() == set(PINNED.read_text().splitlines())
