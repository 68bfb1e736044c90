"""Find serial ports, and open one without disturbing the board."""

import errno
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TypeAlias

import serial
from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport
from serial.tools.list_ports import comports

from stopline_host.config.parts import unsupported
from stopline_host.errors import StoplineError

SILENCE_S = 10.0
# MicroPython on rp2, and on the XRP. Other devices are never written to unless named.
USB_IDS = {(0x2E8A, 0x0005), (0x1B4F, 0x0046)}
# On the Maker Pi RP2040, which is sold with it, the Pico and the Pico W. Windows shows no more.
_CIRCUITPYTHON_IDS = {(0x2E8A, 0x1000), (0x239A, 0x80F4), (0x239A, 0x8120)}
_ESPRESSIF = 0x303A


Transport: TypeAlias = SerialTransport


def find_ports() -> list[str]:
    return sorted(port.device for port in comports() if (port.vid, port.pid) in USB_IDS)


def no_board() -> StoplineError:
    devices = sorted((port for port in comports() if port.vid), key=lambda port: port.device)
    for port in devices:
        if (port.vid, port.pid) in _CIRCUITPYTHON_IDS or "CircuitPython" in str(port.interface):
            return runs_circuitpython(port.device)
        if port.vid == _ESPRESSIF:
            return StoplineError(f"the only board is on {port.device}, and {unsupported('esp32')}")
    others = ", ".join(port.device for port in devices)
    named = f"name its port with --port (seen: {others}), " if others else ""
    rehearsal = "`stopline demo`" if sys.platform == "win32" else "--port sim"
    return StoplineError(
        "no board found; plug it in with a cable that carries data, "
        f"{named}or try the simulated robot with {rehearsal}"
    )


def runs_circuitpython(port: str) -> StoplineError:
    return StoplineError(
        f"the board on {port} runs CircuitPython, and Stopline needs MicroPython; copy any files "
        "of yours off its CIRCUITPY drive, hold its BOOT or BOOTSEL button while you switch it "
        "on, and run `stopline deploy` without --port"
    )


def choose_port(port: str | None) -> str:
    """The named port, or else the only board."""
    return only([port] if port else find_ports())


def only(ports: list[str]) -> str:
    if not ports:
        raise no_board()
    if len(ports) > 1:
        raise StoplineError(
            f"{len(ports)} boards found ({', '.join(ports)}); choose one with --port"
        )
    return ports[0]


@contextmanager
def open_port(name: str, device: str | None = None) -> Iterator[Transport]:
    """mpremote's transport on a serial port, or a socket:// URL. Messages use `name`."""
    device = device or name
    try:
        transport = Transport(device, timeout=SILENCE_S)
    except (TransportError, ValueError):
        raise StoplineError(f"cannot open {name}: {_why_closed(device)}") from None
    # Not transport.close(), which sets control lines and so fails once the cable is out.
    with closing(transport.serial):
        try:
            transport.serial.write_timeout = SILENCE_S
            yield transport
        except (TransportError, serial.SerialException) as error:
            raise lost(name) from error


def lost(name: str) -> StoplineError:
    return StoplineError(
        f"the board on {name} stopped answering; check its cable and power, and try again"
    )


def _why_closed(device: str) -> str:
    # mpremote discards the reason, so ask pyserial again.
    try:
        serial.serial_for_url(device, exclusive=True).close()
    except (OSError, ValueError) as error:
        code = getattr(error, "errno", None)
        if code == errno.EACCES:
            return "no permission; add yourself to the port's group (often dialout) and log in"
        # Windows reports a port in use only in the message.
        if code not in (errno.EAGAIN, errno.EBUSY) and "PermissionError" not in str(error):
            return "no board is there; check the cable and the name, or leave out --port"
    return "it is busy; close Thonny, XRPCode or whatever else is connected to it"
