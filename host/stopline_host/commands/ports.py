"""What --port and --all mean: real boards, or simulated robots behind ports of their own."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from serial import Serial

from stopline_host.board.ports import Transport, find_ports, no_board, only, open_port
from stopline_host.board.session import Board, taken_over
from stopline_host.errors import StoplineError

if TYPE_CHECKING:
    from stopline_host.sim.port import SimRobot


def is_sim(name: str) -> bool:
    return name.partition(":")[0] == "sim"


def choose_ports(
    port: str | None, every: bool, drives: Callable[[], list[str]] = list
) -> list[str]:
    if every and port and is_sim(port):
        from stopline_host.sim.port import known

        return known() or [port]
    if every and port:
        raise StoplineError("--all means every board, and --port only one; leave one of them out")
    ports = [port] if port else find_ports() + drives()
    if not ports:
        raise no_board()
    return ports if every else [only(ports)]


@contextmanager
def plugged_in(name: str, kit: str | None = None) -> Iterator[tuple[Transport, "SimRobot | None"]]:
    """The open port, and the simulated robot if it is one. A new one is built as that kit."""
    with ExitStack() as stack:
        sim = None
        if is_sim(name):
            from stopline_host.sim.port import SimRobot

            sim = stack.enter_context(SimRobot(name, kit=kit))
        yield stack.enter_context(open_port(name, sim.path if sim else name)), sim


@contextmanager
def open_link(name: str, baud: int) -> Iterator[tuple[Transport, Serial, "SimRobot | None"]]:
    """With the line that carries the live link, since a simulated radio has its own."""
    with plugged_in(name) as (transport, sim):
        if sim and sim.link_path != sim.path:
            with open_port(sim.link_path) as radio:
                yield transport, radio.serial, sim
        else:
            transport.serial.baudrate = baud
            yield transport, transport.serial, sim


@contextmanager
def reach(name: str, kit: str | None = None) -> Iterator[Board]:
    """The board on that port, with its program stopped."""
    with plugged_in(name, kit) as (transport, _), taken_over(transport, name) as board:
        yield board
