# What main.py runs: stand still, serve the host, and start on the button.
import os
import sys

from . import robot  # noqa: F401  (first, since it refuses source files)
from .runtime.session import Session, latch_program_error

_APP = "/stopline_app.py"


class Standby(Session):
    drivable = True
    always_listens = True

    def cruise(self) -> None:
        if self.link:
            self.link.release()
        self.drive(self.cruise_effort, self.cruise_effort)


def run() -> None:
    while True:
        with Standby() as session:
            session.wait_for_button()
            while _APP[1:] not in os.listdir("/"):
                session.cruise()
                session.wait_for_button()
        _run_app()


def _run_app() -> None:
    # Only Ctrl-C leads on to the REPL, where the button is dead and the LED tells of no fault.
    crash = None
    try:
        with open(_APP) as app:
            code = compile(app.read(), _APP, "exec")
        exec(code, {"__name__": "__main__"})
    except SystemExit:
        pass  # it would reset the board, and so clear a latch
    except Exception as error:
        crash = error
    finally:
        if Session.running:  # left open, as by a generator
            Session.running.__exit__(None, None, None)
    if crash:
        sys.print_exception(crash)
        latch_program_error()
