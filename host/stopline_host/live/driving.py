"""Drive a robot from the keyboard."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress

from rich.console import Console
from rich.live import Live
from serial import Serial

from stopline import codes
from stopline.runtime import link
from stopline_host.board import Board
from stopline_host.board.ports import Transport
from stopline_host.errors import StoplineError
from stopline_host.live.client import Answer, Client, NoAnswerError, describe_run
from stopline_host.live.keyboard import keyboard
from stopline_host.live.view import View

POLL_S = 0.03
_REDRAW_S = 0.1
_HISTORY_LINES = 6
_DIRECTIONS = {"w": (1, 1), "s": (-1, -1), "a": (-1, 1), "d": (1, -1)}
_LABELS = {"m": (codes.MARK_MISS, "a miss"), "f": (codes.MARK_FALSE_ALARM, "a false alarm")}
# A terminal reports no key's release, only its repeats. The first of those comes up to 0.66 s
# late; only forward motion, which the sensor guards, is kept up for that long.
_FIRST_FORWARD_HOLD_S = 0.7
_HOLD_S = 0.25
_OWN_PROGRAM = "the robot is running its own program; reset it, and drive again"
_LINK_OFF = "this robot's link is off; set usb_link = true in robot.toml, and deploy"
_ON_A_UART = (
    "this robot's link is on a UART; name the radio's port with --port, "
    "or remove [link] from robot.toml and deploy"
)


class Controls:
    """Turns key presses into a request that lapses when the key is let go."""

    def __init__(self, power_percent: int) -> None:
        self.power_percent = power_percent
        self._key = ""
        self._until_s = 0.0

    def press(self, key: str, now_s: float) -> int:
        """Returns the events that the key stands for."""
        if key in _DIRECTIONS:
            repeat = key == self._key and now_s < self._until_s
            hold_s = _FIRST_FORWARD_HOLD_S if key == "w" and not repeat else _HOLD_S
            self._key, self._until_s = key, now_s + hold_s
        elif key in "+=-":
            self.power_percent = min(
                100, max(10, self.power_percent + (-10 if key == "-" else 10))
            )
        elif key in " r":
            self._until_s = 0.0
            return codes.STOP if key == " " else codes.RESUME
        return _LABELS[key][0] if key in _LABELS else 0

    def duties(self, now_s: float) -> tuple[int, int]:
        left, right = _DIRECTIONS[self._key] if now_s < self._until_s else (0, 0)
        return left * self.power_percent, right * self.power_percent


def drive_by_keyboard(name: str, transport: Transport, line: Serial) -> None:
    history: deque[str] = deque(maxlen=_HISTORY_LINES)
    client, header, answer = _take_over(name, transport, line, history.append)
    run = describe_run(header)
    view, controls = View(run, history), Controls(run.settings["cruise_percent"])
    try:
        with suppress(KeyboardInterrupt):
            _steer(client, view, controls)
        _let_go(client)
    except NoAnswerError as error:
        raise StoplineError(
            f"{error}; it brakes by itself, so check its power and start again"
        ) from None
    if answer.flags & link.OVER_USB:
        Board(transport, name).leave()  # ends the run, so that each drive is one whole log
    print("\nThe robot has stopped. `stopline pull` downloads its runs.")


def _take_over(
    name: str, transport: Transport, line: Serial, show: Callable[[str], None]
) -> tuple[Client, bytes, Answer]:
    """Reach a robot that stands by; over USB, end any other program and put it on standby."""
    client = Client(line, show)
    with suppress(NoAnswerError):
        header, answer = client.fetch_header()
        if answer.flags & link.DRIVABLE:
            return client, header, answer
        if not answer.flags & link.OVER_USB:
            raise StoplineError(_OWN_PROGRAM)
    try:
        board = Board(transport, name)
    except StoplineError:
        raise StoplineError(
            f"no robot answers on {name}; switch it on, and with a radio check --baud"
        ) from None
    if (wired := board.settings()["wiring"]["link"]) != "usb":
        board.leave()
        raise StoplineError(_ON_A_UART if wired else _LINK_OFF)
    transport.exec_raw_no_follow("from stopline import standby; standby.run()")
    client = Client(line, show)
    try:
        return client, *client.fetch_header()
    except NoAnswerError as error:
        raise StoplineError(f"{error}; run `stopline deploy`, and try again") from None


def _steer(client: Client, view: View, controls: Controls) -> None:
    started_s = heard_s = drawn_s = client.clock()
    with keyboard() as pressed, Live(console=Console(), auto_refresh=False) as screen:
        keys: list[str] = []
        while "q" not in keys:
            keys, now_s = pressed(), client.clock()
            for key in keys:
                if events := controls.press(key, now_s):
                    client.send(events)
                if key in _LABELS:
                    view.note(f"{now_s - started_s:6.1f} s  labelled {_LABELS[key][1]}")
            client.duties = controls.duties(now_s)
            if answer := client.exchange():
                if not answer.flags & link.DRIVABLE:
                    raise StoplineError(_OWN_PROGRAM)
                heard_s = client.clock()
                view.update(answer, heard_s - started_s)
            if now_s - drawn_s >= _REDRAW_S:
                drawn_s = now_s
                heard = now_s - heard_s < link.SILENCE_MS / 1000
                screen.update(view.render(controls.power_percent, heard), refresh=True)
            client.listen(now_s + POLL_S)


def _let_go(client: Client) -> None:
    """Take back the request, and see the last labels delivered."""
    client.duties = 0, 0
    answers = 0
    while answers < 2 or not client.delivered:  # the first may answer an earlier request
        answers += bool(client.exchange())
