"""In a terminal, ask what a table leaves unclear, and carry on with the answers."""

import shlex
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import typer

if TYPE_CHECKING:
    from stopline_host.evaluation.options import Options
    from stopline_host.tables.questions import Question, UnclearTableError

Result = TypeVar("Result")


def until_clear(
    work: Callable[["Options"], Result], options: "Options"
) -> tuple[Result, "Options"]:
    """The result of the work, and the options that it needed."""
    from stopline_host.tables.questions import UnclearTableError

    given = options
    while True:
        try:
            result = work(options)
            break
        except UnclearTableError as unclear:
            if not (sys.stdin.isatty() and sys.stderr.isatty()):
                raise
            causes = ", and ".join(question.cause for question in unclear.questions)
            file = str(unclear).partition(causes)[0]
            typer.echo(f"{file}{causes}. Its columns:\n{unclear.listing}", err=True)
            for question in unclear.questions:
                options = _answered(question, unclear, options)
    if options is not given:
        words = [f"--column {shlex.quote(column)}" for column in options.columns]
        words += [f"--rate {options.rate_hz:g}"] if options.rate_hz else []
        typer.echo(f"To skip these questions next time, use {' '.join(words)}\n", err=True)
    return result, options


def _answered(question: "Question", unclear: "UnclearTableError", options: "Options") -> "Options":
    from stopline_host.tables.questions import matching, offer

    role = "time" if question.role == "rate" else question.role
    what = role.replace("_", " ")
    others = [each for each in options.columns if each.partition("=")[0].strip().lower() != role]
    name = "none"
    if question.role != "rate":
        name = typer.prompt(
            f"Which column is the {what}? Give its number{', or none' * (role == 'time')}",
            default=str(question.column.index + 1) if question.column else None,
            err=True,
        ).strip()
    if role == "time" and name.lower() == "none":
        rate_hz = typer.prompt("How many readings are there a second?", type=float, err=True)
        return replace(options, columns=others, rate_hz=rate_hz)
    for column in matching(name, unclear.layout.columns)[:1]:
        if not column.fits(role):
            units = offer("", role, column, unclear.layout).units
            unit = typer.prompt(
                f"What is the unit of {column.title}? It may be {' or '.join(units)}",
                default=units[0] if len(units) == 1 else None,
                err=True,
            )
            name += f":{unit.strip()}"
    return replace(options, columns=[*others, f"{role}={name}"])
