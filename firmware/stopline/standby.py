# What main.py runs: stand still, serve the host, and start on the button.
import os
import sys

from .codes import CRASHED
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
    crashed = False
    while True:
        with _Standby() as robot:
            if crashed:
                robot._loop.signal(CRASHED)
            robot.wait_for_button()
            while _APP[1:] not in os.listdir("/"):
                robot.cruise()
                robot.wait_for_button()
        crashed = _app_crashes()


def _app_crashes() -> bool:
    # At the REPL the button would be dead, and the LED would tell of no fault.
    try:
        with open(_APP) as app:
            code = compile(app.read(), _APP, "exec")
        exec(code, {"__name__": "__main__"})
    except Exception as error:
        sys.print_exception(error)
        return True
    return False
