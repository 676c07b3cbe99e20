# SPDX-License-Identifier: MIT
"""The flags by which a command shows the report on a pair of models."""

import argparse
from pathlib import Path

from .._files import write_whole
from ._page import to_html
from ._report import PairReport


def add_report_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("--html", type=Path, metavar="FILE", help="write the report as a page")


def show(report: PairReport, arguments: argparse.Namespace) -> None:
    if arguments.html:
        write_whole(arguments.html, to_html(report).encode())
    print(report.to_json() if arguments.json else report.to_text())
