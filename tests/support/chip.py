"""The official Pico image on an emulated RP2040. Every time here is the chip's own."""

import contextlib
import functools
import os
import select
import socket
import subprocess
import tempfile
import time
from array import array
from pathlib import Path, PurePosixPath
from unittest import mock

from mpremote import transport_serial
from rp2040py.device.bootrom import BOOTROM_B1
from rp2040py.device.load_flash import load_uf2
from rp2040py.execute_batch import execute_batch
from rp2040py.external.bootsel_button import BootselButton
from rp2040py.gpio_pin import GPIOPinState
from rp2040py.memory_map import RAM_START_ADDRESS
from rp2040py.simulator import Simulator
from rp2040py.utils.logging import ConsoleLogger, LogLevel
from typer.testing import CliRunner

from stopline_host.board.flash import official_image, read_image
from stopline_host.cli import build_app
from stopline_host.config.chips import MODELS
from stopline_host.errors import StoplineError
from support import silicon

FLASH_BYTES = 2 << 20
PWM_FUNCTION = 4


def image():
    """The file that STOPLINE_UF2 names, or else the official image, with its hash checked."""
    named = os.environ.get("STOPLINE_UF2")
    try:
        path = Path(named) if named else official_image(MODELS["pico"])
        read_image(path, MODELS["pico"])
    except (StoplineError, OSError) as error:
        cause = str(error).partition("; ")[0]
        raise StoplineError(f"{cause}; set STOPLINE_UF2 to a copy of the Pico's image") from None
    return path


class Console:
    """The USB console of any emulated chip that has run(), now_s, usb and write_ram()."""

    _transport = None

    def run_until(self, condition, within_s):
        deadline_s = self.now_s + within_s
        while not condition():
            assert self.now_s < deadline_s, f"not within {within_s} s; printed:\n{self.printed}"
            self.run(0.001)

    @property
    def printed(self):
        return self.usb.from_chip.decode(errors="replace")

    @contextlib.contextmanager
    def host_clock(self):
        """Plug host code in this process into the console, and let it wait on the chip's clock.

        So its timeouts mean what they do with a real board, however slow the emulator is.
        """
        with (
            mock.patch("time.sleep", self.run),
            mock.patch("time.monotonic", functools.partial(getattr, self, "now_s")),
            mock.patch("serial.serial_for_url", return_value=Serial(self)),
        ):
            self.run_until(lambda: self.usb.connected, within_s=5)
            yield

    @contextlib.contextmanager
    def mpremote(self):
        """mpremote's transport, in the raw REPL. The first use after a reset soft-resets."""
        with self.host_clock():
            if self._transport is None:
                self._transport = transport_serial.SerialTransport("chip")
                self._transport.enter_raw_repl()
            yield self._transport

    def exec(self, source, within_s=60):
        with self.mpremote() as board:
            printed, error = board.exec_raw(source, timeout=within_s)
        assert not error, (printed + error).decode()
        return printed.decode().replace("\r\n", "\n")

    def start(self, source):
        """Begin a program, and return while it runs."""
        with self.mpremote() as board:
            board.exec_raw_no_follow(source)
        self._transport = None

    def load(self, name, data):
        """Make a bytearray on the board. It goes straight into RAM, as parsing it is slow."""
        make = f"import uctypes\n{name} = bytearray({len(data)})\nprint(uctypes.addressof({name}))"
        self.write_ram(int(self.exec(make)) - RAM_START_ADDRESS, data)

    def put(self, path, data):
        self.load("_data", data)
        folders = [str(folder) for folder in reversed(PurePosixPath(path).parents[:-1])]
        self.exec(
            f"import os\nfor _ in {folders}:\n try: os.mkdir(_)\n except OSError: pass\n"
            f"with open({path!r}, 'wb') as _: _.write(_data)\ndel _data"
        )

    def stopline(self, *words):
        """Run the command, in this process, on this board."""
        self._transport = None
        self.usb.from_chip.clear()
        with self.host_clock():
            done = CliRunner().invoke(build_app(words[:1]), [*map(str, words), "--port", "chip"])
        if done.exception:
            raise done.exception
        return done.output


class Chip(Console):
    """A Pico at the moment of power-up. It runs only inside run() and the calls that use it."""

    def __init__(self, flash=None):
        self._simulator = Simulator()
        self.mcu = mcu = self._simulator.rp2040
        mcu.load_bootrom(BOOTROM_B1)
        self._rom = array("I", mcu.bootrom)
        mcu.logger = ConsoleLogger(LogLevel.ERROR)
        if flash is None:
            load_uf2(image(), mcu)
        else:
            mcu.flash[:FLASH_BYTES] = flash
        self._watchers = []
        self.resets = []  # when the watchdog, or machine.reset(), restarted the chip
        mcu.pwm = mcu.peripherals[0x40050] = silicon.Pwm(mcu, self._outputs_changed)
        self._pio = [silicon.PacedPio(mcu, block) for block in mcu.pio]
        mcu.peripherals[0x50200], mcu.peripherals[0x50300] = self._pio
        mcu.clk_peri = 48e6  # MicroPython runs it from the USB PLL
        mcu.uart = [silicon.Uart(stock) for stock in mcu.uart]
        mcu.peripherals[0x40034], mcu.peripherals[0x40038] = mcu.uart
        self.usb = silicon.UsbHost(mcu)
        self.flash_timing = silicon.FlashTiming(mcu)
        self.bootsel = BootselButton()
        self.bootsel.attach(mcu)
        self._watch_pin_registers()
        mcu.watchdog.on_watchdog_trigger = self._restart
        self._pause = mcu.clock.create_alarm(self._simulator.stop)
        self._transport = None
        mcu.leave_reset()

    def _watch_pin_registers(self):
        # A pin's own listeners miss a change between a plain output and PWM.
        bank = self.mcu.peripherals[0x40014]
        write = bank.write_uint32

        def write_and_tell(offset, value):
            write(offset, value)
            if offset < 0xF0:
                self._outputs_changed()

        bank.write_uint32 = write_and_tell
        for pin in self.mcu.gpio:
            pin.add_listener(lambda _new, _old: self._outputs_changed())

    def _restart(self):
        self.resets.append(self.now_s)
        self.mcu.bootrom[:] = self._rom  # the stock ROM can be written to, by a wild pointer
        self.mcu.enter_reset(from_watchdog=True)
        self.mcu.watchdog.write_uint32(0, 0)  # the reset clears ENABLE; REASON and scratch stay
        self.mcu.leave_reset()
        self.usb.dropped_off()
        self._transport = None
        self._outputs_changed()

    def snapshot(self):
        """The flash, from which Chip(flash) powers up again."""
        return bytes(self.mcu.flash[:FLASH_BYTES])

    # Time.

    @property
    def now_s(self):
        return self.mcu.clock.nanos / 1e9

    def run(self, seconds):
        self._pause.schedule(seconds * 1e9)
        self._simulator.stopped = False
        while not self._simulator.stopped:
            execute_batch(self._simulator, 1)

    def set_uptime(self, seconds):
        """Set the timer behind ticks_ms() and ticks_us(). Call it before the first run()."""
        self.mcu.timer._epoch_nanos = self.mcu.clock.nanos - seconds * 1e9

    # Pins.

    def output(self, number):
        """The share of time for which the chip drives a pin high; None if it does not drive it."""
        pin = self.mcu.gpio[number]
        if pin.function_select == PWM_FUNCTION and pin.output_override < 2:
            duty = self.mcu.pwm.duty(number)
            return 1 - duty if pin.output_override else duty
        return {GPIOPinState.LOW: 0.0, GPIOPinState.HIGH: 1.0}.get(pin.value)

    def watch(self, pins, changed):
        """Call changed(outputs) whenever the output of one of these pins changes."""
        self._watchers.append([pins, tuple(map(self.output, pins)), changed])

    def _outputs_changed(self):
        for watcher in self._watchers:
            pins, before, changed = watcher
            watcher[1] = outputs = tuple(map(self.output, pins))
            if outputs != before:
                changed(outputs)

    def drive(self, number, level):
        """Drive an input from outside; None leaves it to the pad's pull resistor."""
        pin = self.mcu.gpio[number]
        if level is None:
            pin._driven = False
            level = pin.pullup_enabled
        else:
            pin._driven = True
        if bool(level) != pin._raw_input_value:  # the stock pin takes every call for an edge
            self._pio[0].around(self._pio[1].around, pin._apply_input_value, level)

    def write_ram(self, start, data):
        self.mcu.sram[start : start + len(data)] = data

    def serve(self, *command, within_s=300):
        """Run a real host command against the console, at the socket:// URL put for {port}."""
        self._transport = None
        self.run_until(lambda: self.usb.connected, within_s=5)
        with socket.create_server(("127.0.0.1", 0)) as server, tempfile.TemporaryFile("w+") as log:
            url = f"socket://127.0.0.1:{server.getsockname()[1]}"
            words = [str(word).replace("{port}", url) for word in command]
            with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as host:
                try:
                    self._bridge(server, host, time.monotonic() + within_s)
                finally:
                    host.kill()
            log.seek(0)
            output = log.read()
        assert host.returncode == 0, output
        return output

    def _bridge(self, server, host, deadline):
        cable = None
        while cable or host.poll() is None:
            assert time.monotonic() < deadline, "the host command hangs"
            # A sleeping chip waits for the host in real time; a busy one is slower than that.
            asleep = self.mcu.core.waiting and not self.usb.to_chip
            if select.select([cable or server], [], [], 0.001 * asleep)[0]:
                if cable is None:
                    cable = server.accept()[0]
                    cable.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self.usb.from_chip.clear()
                else:
                    data = b""
                    with contextlib.suppress(ConnectionError):
                        data = cable.recv(4096)
                    self.usb.send(data)
                    if not data:
                        cable.close()
                        cable = None
            self.run(0.001)
            if cable and self.usb.from_chip:
                with contextlib.suppress(ConnectionError):
                    cable.sendall(self.usb.from_chip)
                self.usb.from_chip.clear()


class Serial:
    """The part of pyserial's interface that a host uses, straight onto the chip's console."""

    def __init__(self, chip):
        self.chip = chip
        self.timeout = 5

    def isOpen(self):
        return True

    def close(self):
        pass

    def inWaiting(self):
        return len(self.chip.usb.from_chip)

    in_waiting = property(inWaiting)

    def read(self, size=1):
        waiting, deadline_s = self.chip.usb.from_chip, self.chip.now_s + self.timeout
        while len(waiting) < size and self.chip.now_s < deadline_s:
            self.chip.run(0.001)  # one USB frame
        data = bytes(waiting[:size])
        del waiting[:size]
        return data

    def write(self, data):
        self.chip.usb.send(data)
        return len(data)


if __name__ == "__main__":  # CI asks whether the chip tests can run
    try:
        image()
    except StoplineError as error:
        raise SystemExit(error) from None
