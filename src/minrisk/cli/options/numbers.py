"""Numbers as people type them on a command line: `-1e3`, `20%`, `1/3`, `0,25`, `$1,250.50`."""

import argparse
import re

from minrisk.columns.numerals import number
from minrisk.decision.amount import typed_amount as amount

__all__ = ["allow_negative_values", "amount", "number"]


def allow_negative_values(parser: argparse.ArgumentParser) -> None:
    """Take `-1e3` or `-20%` for a value. Before Python 3.14, argparse takes them for flags."""
    parser._negative_number_matcher = re.compile(r"-[\d.,$€£¥₹]")
