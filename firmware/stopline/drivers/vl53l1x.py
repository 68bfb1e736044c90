# ST VL53L1X, in long mode with a 33 ms budget, every 40 ms. It polls for results; if the
# interrupt pin is wired, a callback takes each as it becomes ready.
from time import sleep_us, ticks_ms

from machine import Pin

from ..codes import CLEAR, FAULT, NEAR, NO_READING, VALID
from ..emitters import const, micropython, ptr8
from .vl53 import BLIND_MM, VL53
from .vl53l1x_block import INIT_BLOCK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

_PERIOD_MS = const(40)
_MAX_MM = const(30_000)

# Registers to read.
_READY = const(0x0031)
_RANGE = const(0x0096)  # then the signal rate
_OSCILLATOR = const(0x00DE)
_BOOTED = const(0x00E5)
_IDENTITY = const(0x010F)

# Writes, each with its 16-bit register first.
_AIM_AT_STATUS = b"\x00\x89"  # the next read starts here, and needs no index of its own
_CLEAR_READY = b"\x00\x86\x01"
_START = b"\x00\x87\x40"
_SETTINGS = (
    _CLEAR_READY,
    b"\x00\x87\x00",  # stop
    b"\x00\x08\x09",  # these two end ST's start-up: keep the temperature calibration just made
    b"\x00\x0b\x00",
    b"\x00\x2e\x01\x01",  # breakout boards pull the bus and GPIO1 up to the supply, not to 1.8 V
    b"\x00\x5e\x00\x60",  # these two are the budget; the init block has chosen long mode
    b"\x00\x61\x00\x6e",
)

# By raw status; any other carries no news. A doubtful distance is passed on, not called clear:
# the tracker drops a stray one, and a real one may be a dark obstacle or a fast approach.
_STATUS = {
    9: VALID,
    19: VALID,  # not checked for wrap-around
    6: VALID,  # noisy
    7: VALID,  # wrap-around, which fast motion also trips
    22: VALID,  # two targets merged
    23: VALID,  # faint
    4: CLEAR,  # no signal
    5: CLEAR,  # beyond the range
    12: CLEAR,  # no more signal than the cover glass gives
    8: NEAR,
    13: NEAR,
    1: FAULT,
    2: FAULT,
    3: FAULT,
    17: FAULT,
}


class VL53L1X(VL53):
    INDEX_BITS = 16
    SET_ADDRESS = b"\x00\x01"
    HALT = (b"\x00\x87\x00",)

    def __init__(self, wires: "dict[str, Any]") -> None:
        super().__init__(wires)
        interrupt = wires.get("interrupt")
        self.interrupt = None if interrupt is None else Pin(interrupt, Pin.IN, Pin.PULL_UP)
        self.head = bytearray(3)  # status, -, stream count
        self.status = NO_READING  # of a new result, until service() has seen to it
        self.stream_count = -1
        self.aimed = False

    def start(self, deliver: "Callable[[int, int], None]") -> None:
        super().start(deliver)
        if self.interrupt:
            self.interrupt.irq(self._take, Pin.IRQ_RISING)  # type: ignore[arg-type]

    def _start_up(self) -> "Iterator[bool]":
        self.aimed = False
        self.stream_count = -1
        return super()._start_up()

    def _reset(self) -> "Iterator[bool]":
        self._write(b"\x00\x00\x00")
        sleep_us(100)
        self._write(b"\x00\x00\x01")
        yield False

    def _set_up(self) -> "Iterator[bool]":
        while not self._read(_BOOTED, self.byte) & 1:
            yield False
        while self._read(_IDENTITY, self.word) != 0xEACC:  # a VL53L0X has the same address
            yield False
        self._write(b"\x00\x2d" + INIT_BLOCK)
        self._write(_START)
        yield True
        while not self._read(_READY, self.byte) & 1:
            yield False
        for message in _SETTINGS:
            self._write(message)
        period = (self._read(_OSCILLATOR, self.word) & 0x3FF) * _PERIOD_MS * 1075 // 1000
        self._write(b"\x00\x6c" + period.to_bytes(4, "big"))
        self._write(_START)

    def _range(self) -> None:
        self.aimed = False
        if self._read(_READY, self.byte) & 1:
            self._aim()
            self._take(None)
            if self.status == VALID or self.status == NEAR:
                fingerprint = self._read(_RANGE, self.word) << 8
                self._count_repeats(fingerprint | self._read(_RANGE + 3, self.byte) & 255)
            if VALID <= self.status <= NEAR:
                self.since_ms = ticks_ms()
            self.status = NO_READING
            self._write(_CLEAR_READY)
        self.stale = False
        if self.interrupt:
            self._aim()

    def _aim(self) -> None:
        self._write(_AIM_AT_STATUS)
        self.aimed = True

    @micropython.viper
    def _take(self, edge: object) -> object:
        # Delivers the result if it is new, after as few bytes as can be: each takes 23 us.
        if not self.aimed:
            return
        self.aimed = False
        head = ptr8(self.head)
        word = ptr8(self.word)
        try:
            self.i2c.readfrom_into(self.address, self.head)
            if head[2] == int(self.stream_count):
                return
            self.i2c.readfrom_mem_into(self.address, _RANGE, self.word, addrsize=16)
        except OSError:
            if not edge:
                raise OSError  # viper has no bare raise
            return  # the result is still there for service(), which can mend the bus
        status = int(_STATUS.get(head[0] & 0x1F, NO_READING))
        range_mm = word[0] << 8 | word[1] if status == VALID else 0
        if status == VALID and range_mm < BLIND_MM:
            status = NEAR
            range_mm = 0
        elif range_mm > _MAX_MM:
            status = FAULT
            range_mm = 0
        if status and not self.stale:
            self.deliver(status, range_mm)
        self.stream_count = head[2]
        self.status = status

    def stop(self) -> None:
        self.aimed = False
        if self.interrupt:
            self.interrupt.irq(None)
        super().stop()
