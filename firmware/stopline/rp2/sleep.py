# Stands in for `machine`, which is read-only, to refuse its two sleeps while a Robot runs. They
# stop the controller and freeze each motor pin, perhaps at full drive, and before MicroPython 1.29
# the watchdog does not end them.
import sys

import machine

for _name in dir(machine):
    if _name[0] != "_":
        globals()[_name] = getattr(machine, _name)

_refused = False


def refuse_sleep(refused: bool) -> None:
    global _refused
    _refused = refused


def _refuse_while_running() -> None:
    if _refused:
        raise RuntimeError("this sleep would stop the controller: use time.sleep()")


def lightsleep(*time_ms: int) -> None:
    _refuse_while_running()
    machine.lightsleep(*time_ms)


def deepsleep(*time_ms: int) -> None:
    _refuse_while_running()
    machine.deepsleep(*time_ms)


sys.modules["machine"] = sys.modules[__name__]
