# What ST's VL53 sensors have in common: the bus, XSHUT, and starting again after a fault. I2C
# cannot run in a hard interrupt, so service() does the work, one short stage a call.
from time import sleep_us, ticks_diff, ticks_ms

from machine import I2C, Pin

from ..codes import FAULT
from ..emitters import const, micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

BLIND_MM = const(40)

_FIRST_ADDRESS = const(0x29)  # every one of them wakes up with this
_OWN_ADDRESSES = const(0x30)  # from here up, on a shared bus
_TIMEOUT_US = const(5000)  # the longest transfer takes 2.2 ms
_STAGE_MS = const(250)  # the longest is a VL53L1X's first measurement, which takes 100 ms
_FROZEN_READINGS = const(25)


def _open_drain(pin: Pin, level: int) -> None:
    # pin(level) would do nothing above GPIO 31 on MicroPython 1.25.
    pin.init(Pin.OPEN_DRAIN, Pin.PULL_UP, value=level)
    sleep_us(5)


class VL53:
    # Each kind gives these three facts, and _reset(), _set_up() and _range().
    INDEX_BITS: int
    SET_ADDRESS: bytes
    HALT: "tuple[bytes, ...]"

    _waking: "VL53 | None" = None  # sensors on a shared bus wake one at a time

    def __init__(self, wires: "dict[str, Any]") -> None:
        self.bus = wires["i2c"]
        self.sda = Pin(wires["sda"])
        self.scl = Pin(wires["scl"])
        xshut = wires.get("xshut")
        self.xshut = None if xshut is None else Pin(xshut)
        self._sharers = wires.get("xshuts", ())  # the XSHUT pins of all on a shared bus
        self.address = _FIRST_ADDRESS
        if self._sharers:
            self.address = _OWN_ADDRESSES + self._sharers.index(xshut)
        for gpio in self._sharers:
            Pin(gpio, Pin.OPEN_DRAIN, value=0)
        VL53._waking = None
        self.byte = bytearray(1)
        self.word = bytearray(2)
        self._stages: Iterator[bool] | None = None  # what is left of the start-up
        self._fingerprint = -1
        self._repeats = 0
        self.stale = False

    def start(self, deliver: "Callable[[int, int], None]") -> None:
        self.deliver = deliver
        self._free_bus()
        self.since_ms = ticks_ms()  # when it last got anywhere
        self._start_again()

    def service(self) -> None:
        try:
            if self._stages is None:
                self._range()
            else:
                self._next_stage(self._stages)
        except OSError:
            self._free_bus()
            if self._stages is None:
                self.deliver(FAULT, 0)
        if ticks_diff(ticks_ms(), self.since_ms) > _STAGE_MS or self._repeats >= _FROZEN_READINGS:
            self.since_ms = ticks_ms()
            self._repeats = 0
            self._start_again()
            self.deliver(FAULT, 0)

    def _start_again(self) -> None:
        self._power(False)
        self._stages = self._start_up()

    def _power(self, on: bool) -> None:
        if VL53._waking is self and not on:
            VL53._waking = None
        if self.xshut:  # open drain, since many breakout boards run XSHUT at 2.8 V
            self.xshut.init(Pin.OPEN_DRAIN, value=on)

    def _next_stage(self, stages: "Iterator[bool]") -> None:
        try:
            for got_further in stages:
                if got_further:
                    self.since_ms = ticks_ms()
                return
        except BaseException:  # even a Ctrl-C: a start-up that was cut short must not seem done
            self._start_again()
            raise
        self._stages = None
        self.since_ms = ticks_ms()

    def _start_up(self) -> "Iterator[bool]":
        # Each yield ends a stage, and says whether the sensor has got any further.
        yield False
        # One that has lost power for a moment is back at the first address, and would obey too.
        # Its own driver soon shuts it down.
        while self._sharers and (VL53._waking or self._first_address_is_taken()):
            yield False
        if self._sharers:
            VL53._waking = self
        self._power(True)
        yield False  # it boots in 1.2 ms
        if self._sharers:
            self.i2c.writeto(_FIRST_ADDRESS, self.SET_ADDRESS + bytes([self.address]))
            VL53._waking = None
        else:
            yield from self._reset()  # XSHUT may not be wired
        yield from self._set_up()

    def _first_address_is_taken(self) -> bool:
        try:
            self.i2c.readfrom_into(_FIRST_ADDRESS, self.byte)
        except OSError:
            return False
        return True

    def _reset(self) -> "Iterator[bool]":
        raise NotImplementedError

    def _set_up(self) -> "Iterator[bool]":
        raise NotImplementedError

    def _range(self) -> None:
        raise NotImplementedError

    def _count_repeats(self, fingerprint: int) -> None:
        # A brown-out can freeze the distance and the signal rate, which otherwise jitter.
        self._repeats = self._repeats + 1 if fingerprint == self._fingerprint else 0
        self._fingerprint = fingerprint

    def _free_bus(self) -> None:
        # A device cut off in mid-byte holds SDA low until it has been clocked through the rest.
        sda = self.sda
        scl = self.scl
        _open_drain(sda, 1)
        for half_clock in range(18):
            _open_drain(scl, half_clock & 1)
        _open_drain(sda, 0)  # a start and a stop leave every device idle
        _open_drain(sda, 1)
        self.i2c = I2C(self.bus, sda=sda, scl=scl, freq=400_000, timeout=_TIMEOUT_US)  # type: ignore[call-overload]

    def _read(self, register: int, into: bytearray) -> int:
        self.i2c.readfrom_mem_into(self.address, register, into, addrsize=self.INDEX_BITS)
        return into[0] << 8 | into[-1]

    def _write(self, message: bytes) -> None:
        # The message begins with its register: writeto_mem() would allocate.
        self.i2c.writeto(self.address, message)

    @micropython.native
    def tick(self, now_ms: int) -> None:
        pass

    @micropython.native
    def flush(self) -> None:
        self.stale = True

    def stop(self) -> None:
        if self._sharers:
            self._power(False)  # which also makes it forget its address
            return
        self._power(True)
        try:
            for message in self.HALT:
                self._write(message)
        except OSError:
            pass  # unplugged: nothing to stop
