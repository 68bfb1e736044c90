"""The `stopline` command."""

import importlib
import sys
from io import TextIOWrapper
from typing import TYPE_CHECKING, Annotated

from stopline_host.errors import StoplineError

if TYPE_CHECKING:
    from typer import Typer

VERBS = (
    "demo", "init", "deploy", "check", "calibrate", "drive", "record", "pull", "remove",
    "evaluate", "tune", "train", "export", "scenarios", "lesson",
)  # fmt: skip
_INTERRUPTED = 130
_FIXES = {
    FileNotFoundError: "; check the name, and which folder you are in",
    IsADirectoryError: "; name a file",
    NotADirectoryError: "; name a folder",
    PermissionError: "; use a folder of your own, and close any program that has the file open",
}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"stopline {version('stopline')}")
        sys.exit()


def build_app(verbs: tuple[str, ...] = VERBS) -> "Typer":
    from typer import Option, Typer  # slow enough for a Ctrl-C to land in, so under main's handler

    app = Typer(
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )

    @app.callback()
    def stopline(
        version: Annotated[
            bool,
            Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
        ] = False,
    ) -> None:
        """Keep a small robot from driving into things, and measure how well that works."""

    for verb in verbs:
        module = importlib.import_module(f"stopline_host.commands.{verb}")
        app.command(verb)(getattr(module, verb))
    return app


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(errors="backslashreplace")  # a robot's name may be in any script
    chosen = tuple(verb for verb in sys.argv[1:2] if verb in VERBS)
    try:
        build_app(chosen or VERBS)(prog_name="stopline")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except StoplineError as error:
        print(f"stopline: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except MemoryError:
        print("stopline: out of memory; give fewer or smaller files at a time", file=sys.stderr)
        sys.exit(StoplineError.exit_status)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        fix = _FIXES.get(type(error), "")
        print(f"stopline: {where}{error.strerror or error}{fix}", file=sys.stderr)
        sys.exit(StoplineError.exit_status)
