import sys

from stopline_host.commands.shared import Baud, Port
from stopline_host.errors import StoplineError


def drive(port: Port = None, baud: Baud = 115200) -> None:
    """Drive by keyboard, with a live view of the controller."""
    from stopline_host.board import choose_port
    from stopline_host.commands.ports import open_link
    from stopline_host.live.driving import drive_by_keyboard

    name = choose_port(port)
    if not sys.stdin.isatty():
        raise StoplineError("drive reads single keys; run it in a terminal, not through a pipe")
    with open_link(name, baud) as (transport, line, _):
        drive_by_keyboard(name, transport, line)
