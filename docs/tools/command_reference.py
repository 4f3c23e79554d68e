"""Write the command reference from the commands' own parsers."""

import argparse
import html
from importlib import import_module

from minrisk.cli import COMMANDS
from minrisk.cli.bogofilter.flags import HELP


def parsers():
    """Each command's parser, followed by those of its subcommands."""
    for name in COMMANDS:
        command = import_module(f"minrisk.cli.commands.{name}")
        parser = argparse.ArgumentParser(
            f"minrisk {name}", description=command.__doc__, epilog=f"example:\n{command.EXAMPLE}"
        )
        command.configure(parser)
        yield parser
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                yield from action.choices.values()


def entry(action, formatter):
    """One argument as a list item: how it is typed, and its help."""
    values = formatter._format_args(action, action.dest.upper())
    typed = " ".join([", ".join(action.option_strings), values if action.nargs != 0 else ""])
    words = html.escape(formatter._expand_help(action), quote=False) if action.help else ""
    words = words.replace("*", r"\*")
    return f"- `{typed.strip()}`: {words}" if words else f"- `{typed.strip()}`"


def section(parser):
    formatter = argparse.HelpFormatter(parser.prog)
    summary, _, details = parser.description.partition("\n\n")
    example = "\n".join(line.strip() for line in parser.epilog.splitlines()[1:])
    parts = [f"{'#' * len(parser.prog.split())} {parser.prog}", summary]
    if details:
        parts.append(f"```text\n{details.strip()}\n```")
    parts.append(f"```sh\n{example}\n```")
    for group in parser._action_groups:
        shown = [
            action
            for action in group._group_actions
            if not isinstance(action, argparse._HelpAction | argparse._SubParsersAction)
        ]
        if shown:
            parts.append(f"**{group.title.capitalize()}**")
            parts.append("\n".join(entry(action, formatter) for action in shown))
    return "\n\n".join(parts)


def fill(page):
    """The page, with a section for each command."""
    introduction, heading, _ = page.partition("## minrisk-bogofilter")
    sections = map(section, parsers())
    return "\n\n".join([introduction, *sections, heading, f"```text\n{HELP}\n```"])
