# What main.py runs: stand still, serve the host, and start on the button.
import os
import sys

from . import core
from .robot import Robot

_APP = "/stopline_app.py"


class _Standby(Robot):
    _DRIVABLE = True
    _listening = True

    def cruise(self) -> None:
        if self._link:
            self._link.release()
        self.drive(self._cruise, self._cruise)


def run() -> None:
    while True:
        with _Standby() as robot:
            robot.wait_for_button()
            while _APP[1:] not in os.listdir("/"):
                robot.cruise()
                robot.wait_for_button()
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
        if Robot._running:  # left open, as by a generator
            Robot._running.__exit__(None, None, None)
    if crash:
        sys.print_exception(crash)
        Robot._last_state = state = Robot._last_state or core.new_state([])
        state[core.LATCHED] = state[core.LATCHED] or core.R_PROGRAM_ERROR
