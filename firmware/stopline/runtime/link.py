# The live link, over USB or a UART (docs/log-format.md). The board only ever answers.
#
# A write to a USB port that nobody reads blocks for 500 ms, and after a pulled cable polling
# wrongly says that it would not. So an answer is written whole only when the request echoes the
# token of the answer before, which shows that the 256-byte FIFO has drained. Any other request
# gets a short probe, a byte at a time while there is room.
import select
import sys
from array import array
from binascii import crc32
from struct import pack_into

from .. import codes
from ..core import state
from ..emitters import const, micropython, ptr8, ptr32
from ..log.recorder import NEWEST, NUMBER, SLOT_BYTES, SLOT_TABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..log.store import Log

# A request is "#", hex, "\r": a mere comment if it reaches the REPL. An answer is "@", hex, "\n".
# The hex ends with a big-endian CRC-16/XMODEM, so the CRC of it all is zero.
REQUEST = ">BBHBBIH"  # token, serial, events | DRIVE, right + 128, left + 128, block, offset
# token, serial, flags, run, block, offset, reason, both duties, the gap and closing speed that the
# neuron was fed, our own speed, and the distance that each of up to four sensors has in sight
ANSWER = ">BBBHIHBbbhhh4h"
DRIVE = const(0x8000)
WHOLE = const(1)  # flags: this is no probe
DRIVABLE = const(2)
OVER_USB = const(4)
DATA_BYTES = const(72)
_REQUEST_BYTES = const(14)
_DISTANCES_AT = const(20)
_ANSWER_BYTES = const(28)

# In the word that tick() returns.
EVENTS = const(1023)
DRIVING = const(1 << 26)

# Counted from when the board sent the token that the host last echoed, so that a request which
# waited in a buffer buys no extra time. The next tick is at most 10 ms later.
SILENCE_MS = const(280)
_HOST_EVENTS = const(codes.STOP | codes.RESUME | codes.MARK_MISS | codes.MARK_FALSE_ALARM)
_IDLE_TURNS = const(10)  # with no host, look for one only on every tenth call
_READS_A_TURN = const(32)
_PROBE_WAITS = const(40)
_NOT_A_REQUEST = const(99)

# Indexes into Link._v.
_DRIVING = const(0)
_WANT = const(1)
_HEARD_MS = const(2)
_SERIAL = const(3)  # the host changes it with each new set of events
_SERIAL_TAKEN = const(4)
_EVENTS = const(5)
_CRC = const(6)
_LENGTH = const(7)  # of the answer so far


class Link:
    def __init__(self, spec: "Any", log: "Log", drivable: bool) -> None:
        self._reader: Any
        self._writer: Any
        if spec == "usb":
            self._reader, self._writer = sys.stdin.buffer, sys.stdout.buffer
            source, sink = sys.stdin, sys.stdout
        else:
            from machine import UART, Pin

            uart: Any = UART(
                spec["uart"], baudrate=spec["baud"], tx=Pin(spec["tx"]), rx=Pin(spec["rx"])
            )
            self._reader = self._writer = source = sink = uart
        self._readable = _poller(source, select.POLLIN)
        self._writable = _poller(sink, select.POLLOUT)
        self._flags = (DRIVABLE if drivable else 0) | (OVER_USB if spec == "usb" else 0)
        self._log = log
        self._control = log.control
        self._state = log.state
        self._run = crc32(log.header) & 0xFFFF
        self._v = array("i", [0] * (_LENGTH + 1))
        self._byte = bytearray(1)
        self._request = bytearray(_REQUEST_BYTES)
        self._head = bytearray(_ANSWER_BYTES)
        self._line = bytearray(2 * (_ANSWER_BYTES + DATA_BYTES + 2) + 2)
        self._token = 0  # none yet; then 1 to 255
        self._token_ms = 0
        self._quiet_turns = 0
        self._digits = _NOT_A_REQUEST  # else how many of a request's have come

    @micropython.viper
    def tick(self, now_ms: int) -> int:
        v = ptr32(self._v)
        word = 0
        if v[_SERIAL] != v[_SERIAL_TAKEN]:
            v[_SERIAL_TAKEN] = v[_SERIAL]
            word = v[_EVENTS]
        if v[_DRIVING]:
            if v[_WANT] != codes.BRAKE and (now_ms - v[_HEARD_MS]) & codes.TICKS_MASK > SILENCE_MS:
                v[_WANT] = codes.BRAKE
                # A robot that is already held, say to save its log, has nothing to latch for.
                s = ptr32(self._state)
                if s[state.LEFT_DUTY] | s[state.RIGHT_DUTY]:
                    word |= codes.LINK_LOST
            word |= DRIVING | v[_WANT] << 10
        return word

    def release(self) -> None:
        self._v[_DRIVING] = 0

    def last_key(self) -> int:
        return self._byte[0] if self._flags & OVER_USB else 0

    # Bytecode on purpose. mpremote sends Ctrl-C and then at once Ctrl-A; a pending Ctrl-C must
    # be raised at the next jump, before this reads the Ctrl-A that is meant for the REPL.
    def service(self, now_ms: int) -> None:
        self._quiet_turns += 1
        if self._quiet_turns > 3 * _IDLE_TURNS:
            self._quiet_turns = 2 * _IDLE_TURNS
        elif self._quiet_turns > 2 * _IDLE_TURNS:
            return
        for _ in range(_READS_A_TURN):
            if not _ready(self._readable) or not self._reader.readinto(self._byte):
                return
            self._quiet_turns = 0
            byte, digits = self._byte[0], self._digits
            self._digits = _NOT_A_REQUEST
            if byte == 35:
                self._digits = 0
            elif byte == 13:
                if digits == 0 or digits == 2 * _REQUEST_BYTES:  # a bare "#\r" is a ping
                    self._obey(digits != 0, now_ms)
                    return  # tick() must see these events before the next ones
            elif digits < 2 * _REQUEST_BYTES:
                # Any byte passes for some digit; the CRC refuses those that are none.
                r = self._request
                r[digits >> 1] = (r[digits >> 1] & 15) << 4 | (byte + 9 * (byte >> 6)) & 15
                self._digits = digits + 1

    def _obey(self, complete: bool, now_ms: int) -> None:
        v = self._v
        r = self._request
        fresh = False
        if complete:
            v[_CRC] = v[_LENGTH] = 0
            self._put(r, 0, _REQUEST_BYTES)
            if v[_CRC]:
                return
            command = r[2] << 8 | r[3]
            v[_EVENTS] = command & _HOST_EVENTS
            v[_SERIAL] = r[1]
            fresh = r[0] == self._token != 0
            if fresh and command & DRIVE and self._flags & DRIVABLE:
                v[_HEARD_MS] = self._token_ms
                v[_WANT] = r[4] << 8 | r[5]
                v[_DRIVING] = 1
        if fresh or not self._token:
            self._token = self._token % 255 + 1
            self._token_ms = now_ms
        if fresh:
            block = (r[6] & 15) << 24 | r[7] << 16 | r[8] << 8 | r[9]
            self._answer(block, r[10] << 8 | r[11])
        else:
            self._probe()

    def _answer(self, block: int, offset: int) -> None:
        # Block 0 is the header. A finished block leads on to the next; one that is gone from
        # RAM, to the newest.
        log, c = self._log, self._control
        source: Any = log.header
        start = entry = 0
        length = len(source)
        newest = c[NEWEST]  # read before any length: a step may come in between
        while block:
            entry = SLOT_TABLE
            while entry < len(c) and c[entry] & NUMBER != block:
                entry += 2
            if entry == len(c):
                block, offset = c[NEWEST], 0
            elif block < newest and offset >= c[entry + 1]:
                block, offset = block + 1, 0
            else:
                source, length = log.ring, c[entry + 1]
                start = (entry - SLOT_TABLE >> 1) * c[SLOT_BYTES]
                break
        self._begin(WHOLE, block, offset)
        self._put(source, start + offset, min(length - offset, DATA_BYTES))
        if not block or c[entry] & NUMBER == block:  # else it was reused under our hands
            self._writer.write(self._line, 0, self._end())

    def _probe(self) -> None:
        self._begin(0, 0, 0)
        length = self._end()
        sent = waits = 0
        while sent < length and waits < _PROBE_WAITS:
            if _ready(self._writable):
                self._writer.write(self._line, sent, 1)
                sent += 1
            else:
                waits += 1

    def _begin(self, flags: int, block: int, offset: int) -> None:
        v, s = self._v, self._state
        pack_into(
            ANSWER, self._head, 0,
            self._token, v[_SERIAL], flags | self._flags, self._run, block, offset,
            s[state.REASON], s[state.LEFT_DUTY], s[state.RIGHT_DUTY],
            s[state.FED_GAP_MM], s[state.FED_CLOSING_MM_S], s[state.SPEED_MM_S],
            state.NOTHING, state.NOTHING, state.NOTHING, state.NOTHING,
        )  # fmt: skip
        at = _DISTANCES_AT
        for sensor in range(state.FIRST_SENSOR, len(s), state.SENSOR_SIZE):
            pack_into(">h", self._head, at, s[sensor + state.DISTANCE_MM])
            at += 2
        self._line[0] = 64
        v[_LENGTH] = 1
        v[_CRC] = 0
        self._put(self._head, 0, _ANSWER_BYTES)

    def _end(self) -> int:
        v = self._v
        pack_into(">H", self._head, 0, v[_CRC])
        self._put(self._head, 0, 2)
        self._line[v[_LENGTH]] = 10
        return v[_LENGTH] + 1

    @micropython.viper
    def _put(self, source: ptr8, start: int, count: int) -> object:
        # Appends bytes to the answer as hex, and runs them through the CRC.
        v = ptr32(self._v)
        line = ptr8(self._line)
        for i in range(count << 1):
            digit = source[start + (i >> 1)] >> (~i << 2 & 4) & 15
            line[v[_LENGTH]] = digit + (48 if digit < 10 else 87)
            v[_LENGTH] += 1
            digit ^= v[_CRC] >> 12
            v[_CRC] = (v[_CRC] << 4 ^ digit * 0x1021) & 0xFFFF


def _poller(stream: "Any", event: int) -> "Any":
    poller = select.poll()
    poller.register(stream, event)
    _ready(poller)  # the first call allocates
    return poller


def _ready(poller: "Any") -> bool:
    for _ in poller.ipoll(0):
        return True
    return False
