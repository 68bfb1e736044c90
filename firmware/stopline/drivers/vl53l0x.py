# ST VL53L0X, in ST's default profile, measuring again and again, about every 31 ms. ST publishes
# no list of its registers, so each step names the function of ST's API that it follows.
from time import ticks_ms

from ..codes import CLEAR, FAULT, NEAR, NO_READING, VALID
from ..emitters import const
from .vl53 import BLIND_MM, VL53
from .vl53l0x_tuning import TUNING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_NOTHING_MM = const(8190)  # from here up, it found no distance
_FIRST_APERTURE = const(12)  # of the reference detectors; those from here on are shaded

# Registers to read.
_READY = const(0x13)
_RESULT = const(0x14)
_STROBE = const(0x83)
_MEMORY_WORD = const(0x90)
_STOP_VALUE = const(0x91)
_PADS = const(0x89)
_IDENTITY = const(0xC0)

# Writes, as pairs of a register and its value. Register 0xFF chooses the page.
_UNLOCK = b"\x80\x01\xff\x01\x00\x00"
_LOCK = b"\x00\x01\xff\x00\x80\x00"

# By raw status; any other carries no news. As with the VL53L1X, a doubtful distance is passed on.
_STATUS = {
    11: VALID,
    6: VALID,  # these two failed a check of the phase
    9: VALID,
    4: CLEAR,  # no signal
    8: NEAR,
    10: NEAR,
    1: FAULT,
    2: FAULT,
    3: FAULT,
}


def reference_detectors(good: bytes, count: int, shaded: int) -> bytearray:
    # A bit for each of the first so many good ones of that sort.
    chosen = bytearray(6)
    for place in range(_FIRST_APERTURE if shaded else 0, 48):
        bit = good[place >> 3] & 1 << (place & 7)
        if bit and count:
            chosen[place >> 3] |= bit
            count -= 1
    return chosen


class VL53L0X(VL53):
    INDEX_BITS = 8
    SET_ADDRESS = b"\x8a"
    HALT = (b"\x00\x00", b"\xff\x01", b"\x00\x00", b"\x91\x00", b"\x00\x01", b"\xff\x00")

    def __init__(self, wires: "dict[str, Any]") -> None:
        super().__init__(wires)
        self.result = bytearray(12)

    def _set(self, pairs: bytes) -> None:
        for at in range(0, len(pairs), 2):
            self._write(pairs[at : at + 2])

    def _get(self, register: int) -> int:
        return self._read(register, self.byte) & 255

    def _change(self, register: int, clear: int, add: int) -> None:
        self._write(bytes([register, self._get(register) & ~clear | add]))

    def _is_ready(self) -> bool:
        return self._get(_READY) & 7 == 4

    def _clear_ready(self) -> None:
        self._write(b"\x0b\x01")
        self._write(b"\x0b\x00")

    def _reset(self) -> "Iterator[bool]":
        self._set(b"\xff\x00\xbf\x00")  # ResetDevice
        yield False
        self._write(b"\xbf\x01")
        yield False

    def _set_up(self) -> "Iterator[bool]":
        while self._get(_IDENTITY) != 0xEE:  # a VL53L1X has the same address
            yield False
        # DataInit. Breakout boards pull the bus up to the supply, not to 1.8 V.
        self._change(_PADS, 0, 1)
        self._set(b"\x88\x00" + _UNLOCK)
        stop_value = self._get(_STOP_VALUE)
        self._set(_LOCK + b"\x01\xff")
        yield True
        # StaticInit.
        yield from self._choose_references()
        for pairs in TUNING:
            self._set(pairs)
            yield True
        self._write(b"\x0a\x04")  # be ready for each new result
        self._change(0x84, 0x10, 0)
        self._clear_ready()
        # PerformRefCalibration: the detectors' voltage, then the phase.
        for pairs in b"\x01\x01\x00\x41", b"\x01\x02\x00\x01":
            self._set(pairs)
            yield True
            while not self._is_ready():
                yield False
            self._clear_ready()
            self._write(b"\x00\x00")
        yield True
        # StartMeasurement, without the two steps that StaticInit turns off.
        self._set(b"\x01\xe8" + _UNLOCK + bytes([_STOP_VALUE, stop_value]) + _LOCK + b"\x00\x02")

    def _choose_references(self) -> "Iterator[bool]":
        # get_info_from_device: the factory stored which detectors are good, and how many to use.
        self._set(_UNLOCK + b"\xff\x06")
        self._change(_STROBE, 0, 4)
        self._set(b"\xff\x07\x81\x01")
        yield True
        self._write(b"\x80\x01")
        stored = b""
        word = bytearray(4)
        for place in 0x6B, 0x24, 0x25:
            self._set(bytes([0x94, place, _STROBE, 0]))
            while not self._get(_STROBE):
                yield False
            self._write(b"\x83\x01")
            self._read(_MEMORY_WORD, word)
            stored += bytes(word)
            yield True
        self._set(b"\x81\x00\xff\x06")
        self._change(_STROBE, 4, 0)
        self._set(b"\xff\x01" + _LOCK)
        yield True
        # set_reference_spads.
        self._set(b"\xff\x01\x4f\x00\x4e\x2c\xff\x00\xb6\xb4")
        self._write(
            b"\xb0" + bytes(reference_detectors(stored[4:], stored[2] & 0x7F, stored[2] >> 7))
        )
        yield True

    def _range(self) -> None:
        if self._is_ready():
            result = self.result
            range_mm = self._read(_RESULT, result) & 255 | result[10] << 8
            self._clear_ready()
            if not self._is_ready():  # if it still is, this may be the last result over again
                self._pass_on(_STATUS.get(result[0] >> 3 & 15, NO_READING), range_mm)
        self.stale = False

    def _pass_on(self, status: int, range_mm: int) -> None:
        if status == VALID and range_mm >= _NOTHING_MM:
            status = CLEAR
        elif status == VALID and range_mm < BLIND_MM:
            status = NEAR
        if status == VALID or status == NEAR:  # noqa: SIM109, as a tuple would need the heap
            self._count_repeats(range_mm << 8 | self.result[7])  # the signal rate's low byte
        if VALID <= status <= NEAR:
            self.since_ms = ticks_ms()
        if status and not self.stale:
            self.deliver(status, range_mm if status == VALID else 0)
