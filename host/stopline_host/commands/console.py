"""Questions, menus and progress at the terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import typer

from stopline_host.errors import StoplineError


def serve(ports: list[str], job: Callable[[str], None]) -> None:
    """Do the job on each board. One that fails does not hold up the others."""
    if len(ports) == 1:
        return job(ports[0])
    failed = []
    for port in ports:
        try:
            job(port)
        except StoplineError as error:
            print(f"stopline: {error}", file=sys.stderr)
            failed.append(port)
    if failed:
        raise StoplineError(
            f"{len(failed)} of {len(ports)} boards failed ({', '.join(failed)}); "
            "see to those, and repeat the command"
        )


def choose(question: str, choices: Iterable[str], ask: Callable[[], str], enter: str = "") -> str:
    """Show a numbered menu, and ask until the reply is a choice's number or its words.

    An empty reply means `enter`, if that is a choice.
    """
    numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
    print(question, *(f"  {number}  {choice}" for number, choice in numbered.items()), sep="\n")
    while True:
        reply = " ".join(ask().lower().rstrip(". ").split()) or enter
        if (reply := numbered.get(reply, reply)) in numbered.values():
            return reply


def ask(question: str) -> bool:
    """A yes or no from the user. With nobody to answer, it is no."""
    try:
        return typer.confirm(question, err=True)
    except typer.Abort:
        print(file=sys.stderr)
        return False


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of further bytes done and bytes in all. Only a terminal shows it."""
    if not sys.stderr.isatty():
        yield lambda more, total: None
        return
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    columns = (*Progress.get_default_columns(), DownloadColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda more, total: bar.update(task, advance=more, total=total)
