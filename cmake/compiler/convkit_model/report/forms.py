"""A report for a terminal, for a script and for a browser."""

import json
from dataclasses import asdict
from pathlib import Path

import jinja2
from rich.console import Console

from ..command.terminal import print_table
from . import words
from .figures import Report


def show(report: Report, console: Console) -> None:
    console.print(f"{report.model} for {report.target}\n")
    print_table(
        console, words.headings(report), [words.cells(report, it) for it in report.layers], 3
    )
    print_table(console, [], words.summary(report) + words.offers(report), 3)
    for note in report.notes:
        console.print(note)


def as_json(report: Report) -> str:
    return json.dumps(asdict(report), indent=2)


def as_page(report: Report) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    return pages.get_template("page.html").render(report=report, words=words)
