# The layout of a run log (docs/log-format.md), and the RAM buffer that a step is written to.
from array import array
from binascii import crc32
from struct import pack

from .. import codes
from ..core import state
from ..emitters import const, micropython, ptr8, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# A file is a series of chunks: CHUNK_HEAD, the payload, then the CRC-32 of both.
SYNC = b"\xa7SLG"
FORMAT = const(2)
CHUNK_HEAD = "<4sBBH"  # SYNC, FORMAT, kind, the payload's length
HEADER = const(1)
BLOCK = const(2)
GAP = const(3)
END = const(4)
FLASH_FULL = b"F"  # payloads of a GAP
NOT_SENT = b"L"

# The fields of a step are the core's inputs and outputs, and then these two.
STOPS = const(state.FIELDS)  # stops and faults so far
SPELL = const(STOPS + 1)  # changes between active and parked so far: odd while parked
FIELDS = const(SPELL + 1)
MASK = const(0x3FFFFFFF)  # all arithmetic is modulo 2**30

# The control array starts with the step's fields, and goes on with these.
_OLD = const(FIELDS)  # the fields of the step before
_ORDER = const(2 * FIELDS)  # see field_order()
_STEP = const(3 * FIELDS)
_NOW_MS = const(_STEP + 1)
_DRIVEN = const(_STEP + 2)  # by the step before
NEWEST = const(_STEP + 3)  # the number of the open block, from 1
_SLOT = const(_STEP + 4)
_PREVIOUS_SLOT = const(_STEP + 5)
_PINNED_SLOT = const(_STEP + 6)  # being saved, so not to be reused
_SLOTS = const(_STEP + 7)
SLOT_BYTES = const(_STEP + 8)
_SINCE_ACTIVE_MS = const(_STEP + 9)
_SINCE_STOP_MS = const(_STEP + 10)
_LATCH = const(_STEP + 11)
_DUE = const(_STEP + 12)  # only record() writes this
_CUT = const(_STEP + 13)  # a block was closed to be saved
SLOT_TABLE = const(_STEP + 14)  # two entries a slot: its worth | its block's number, its length

NUMBER = const(0x0FFFFFFF)
QUIET = const(0x10000000)  # worths; a parked or saved block has none
STOP = const(0x30000000)

_POSITION_WORDS = const(5)  # with the snapshot's length
_LONGEST_STEP_BYTES = const(5 + 5 * FIELDS)
_PARKED_AFTER_MS = const(5000)
_AFTERMATH_MS = const(1000)  # a block that begins this soon after a stop belongs to it

_LABELS = const(codes.MARK_MISS | codes.MARK_FALSE_ALARM)


def write_chunk(write: "Callable[[Any], object]", kind: int, payload: "Any") -> None:
    head = pack(CHUNK_HEAD, SYNC, FORMAT, kind, len(payload))
    check = pack("<I", crc32(payload, crc32(head)))
    # Ctrl-C lands only on a jump, so it cannot come between these.
    write(head)
    write(payload)
    write(check)


def make_header(board_id: str, run_id: bytes, start_ms: int, settings: bytes) -> bytes:
    opening = '{"board":"%s","run":"%s","start_ms":%d,"settings":'
    return (opening % (board_id, run_id.hex(), start_ms)).encode() + settings + b"}"


def field_order() -> "list[int]":
    # The field for each bit of a step's mask. Those that change most come first, to keep it short.
    busiest = [
        state.NOW_MS, state.STATUS, state.RANGE_MM, state.FED_GAP_MM, state.FED_CLOSING_MM_S,
        state.SPEED_MM_S, state.SENSOR, state.LEFT_COUNTS, state.RIGHT_COUNTS, state.WANT_LEFT,
        state.WANT_RIGHT, state.LEFT_DUTY, state.RIGHT_DUTY, state.REASON,
    ]  # fmt: skip
    return busiest + [field for field in range(FIELDS) if field not in busiest]


def snapshot_spans(size: int) -> "list[range]":
    # What one step hands on to the next, in a state of this size: all but inputs and parameters.
    spans = [range(state.INPUTS, state.FIELDS), range(state.KEPT, state.FIRST_SENSOR)]
    for sensor in range(state.FIRST_SENSOR, size, state.SENSOR_SIZE):
        spans.append(range(sensor + state.SENSOR_PARAMETERS, sensor + state.SENSOR_SIZE))
    return spans


@micropython.viper
def _start_block(i: int, words: ptr32, control: "Any", buffers: "Any") -> object:
    # Takes the oldest of the slots that are worth least, and starts it with a snapshot.
    # `i` comes in as the number of slots, since viper keeps two arguments in registers. Loops
    # count down, since its comparisons are slow.
    c = ptr32(control)
    least = MASK
    slot = 0
    while i:
        i -= 1
        key = c[SLOT_TABLE + (i << 1)]
        if key < least and i != c[_SLOT] and i != c[_PINNED_SLOT]:
            least = key
            slot = i
    c[_PREVIOUS_SLOT] = c[_SLOT]
    c[_SLOT] = slot
    c[NEWEST] += 1
    key = c[NEWEST]
    if c[_SINCE_STOP_MS] < _AFTERMATH_MS:
        key |= STOP
    elif not c[SPELL] & 1:
        key |= QUIET
    c[SLOT_TABLE + (slot << 1)] = key
    i = FIELDS
    while i:
        i -= 1
        c[_OLD + i] = 0

    s = ptr32(buffers[2])
    spans = ptr32(buffers[4])
    start = slot * c[SLOT_BYTES] >> 2
    at = start + _POSITION_WORDS
    span = 0
    while spans[span + 1]:
        first = spans[span]
        i = spans[span + 1]
        while i:
            i -= 1
            words[at + i] = s[first + i]
        at += spans[span + 1]
        span += 2
    words[start] = c[_STEP]
    words[start + 1] = c[_NOW_MS]
    words[start + 2] = c[STOPS]
    words[start + 3] = c[SPELL]
    words[start + 4] = at - start - _POSITION_WORDS
    c[SLOT_TABLE + 1 + (slot << 1)] = at - start << 2


def _as_words(buffer: bytearray) -> "Any":
    if hasattr(memoryview, "cast"):
        return memoryview(buffer).cast("i")
    import uctypes  # MicroPython's way to the same view

    layout: Any = {"words": (uctypes.ARRAY, uctypes.INT32 | len(buffer) // 4)}
    return uctypes.struct(uctypes.addressof(buffer), layout).words


class Recorder:
    def __init__(self, s: "Any", now_ms: int, buffer_kib: int) -> None:
        spans = array("i")  # where each starts and how long it is, then two zeros
        opening_bytes = 4 * _POSITION_WORDS
        for span in snapshot_spans(len(s)) + [range(0)]:
            spans.append(span.start)
            spans.append(len(span))
            opening_bytes += 4 * len(span)
        # If the buffer allows, the snapshot is at most a fifth of a full block.
        slots = max(4, buffer_kib * 1024 // (5 * opening_bytes))
        slot_bytes = max(buffer_kib * 1024 // slots, opening_bytes + 1024) // 4 * 4
        while True:
            try:
                self.ring = bytearray(slots * slot_bytes)
                break
            except MemoryError:  # a shorter log is better than a robot that cannot start
                if slots == 4:
                    raise
                slots = max(4, slots // 2)
        self.state = s
        self._saved = 0
        self.control = c = array("i", bytes(4 * (SLOT_TABLE + 2 * slots)))
        c[_ORDER : _ORDER + FIELDS] = array("i", field_order())
        c[_NOW_MS] = now_ms
        c[_SLOT] = c[_PINNED_SLOT] = c[_SLOTS] = slots
        c[_SLOT] -= 1
        c[SLOT_BYTES] = slot_bytes
        c[_SINCE_STOP_MS] = _AFTERMATH_MS
        c[_LATCH] = s[state.LATCHED]  # one from the run before is no new stop
        words = _as_words(self.ring)
        self._buffers: Any = c, self.ring, s, words, spans  # one look-up a step
        _start_block(slots, words, c, self._buffers)

    @micropython.viper
    def record(self) -> object:
        # Adds the step that the core has just made.
        field = state.FIELDS
        buffers = self._buffers
        control, ring, core_state, words, _ = buffers
        c = ptr32(control)
        s = ptr32(core_state)
        last_range_mm = c[state.RANGE_MM]
        while field:
            field -= 1
            c[field] = s[field]

        # Four fields are kept in a form that changes less often.
        dt_ms = c[state.NOW_MS] = (s[state.NOW_MS] - c[_NOW_MS]) & MASK
        if s[state.STATUS] != codes.VALID:
            c[state.RANGE_MM] = last_range_mm
        c[state.LEFT_DUTY] -= s[state.WANT_LEFT]
        c[state.RIGHT_DUTY] -= s[state.WANT_RIGHT]

        # What is this step worth, if RAM or flash runs out?
        entry = SLOT_TABLE + (c[_SLOT] << 1)
        reason = s[state.REASON]
        stopped = 0
        if reason < codes.FIRST_WAITING:
            c[_LATCH] = 0
        elif reason >= codes.FIRST_LATCHED and reason != c[_LATCH]:
            c[_LATCH] = reason
            stopped = 1
        active = s[state.LEFT_COUNTS] | s[state.RIGHT_COUNTS]
        driven = s[state.LEFT_DUTY] | s[state.RIGHT_DUTY]
        if driven:
            c[_DUE] = active = 1
        elif c[_DRIVEN] and reason >= codes.FIRST_BRAKING:
            stopped = 1
        c[_DRIVEN] = driven
        if stopped | s[state.EVENTS] & _LABELS:
            c[STOPS] += stopped
            c[_DUE] = active = 1
            c[_SINCE_STOP_MS] = 0
            c[entry] |= STOP
            c[SLOT_TABLE + (c[_PREVIOUS_SLOT] << 1)] |= STOP  # the approach may have begun there
        elif c[_SINCE_STOP_MS] < _AFTERMATH_MS:
            c[_SINCE_STOP_MS] += dt_ms
        if active:
            c[_SINCE_ACTIVE_MS] = 0
            c[SPELL] += c[SPELL] & 1
            c[entry] |= QUIET
        elif c[_SINCE_ACTIVE_MS] < _PARKED_AFTER_MS:
            c[_SINCE_ACTIVE_MS] += dt_ms
        else:
            c[SPELL] |= 1

        # A mask of the fields that changed, then each change, all as varints.
        out = ptr8(ring)
        start = c[_SLOT] * c[SLOT_BYTES]
        at = start + c[entry + 1]
        value = 0
        bit = FIELDS
        while bit:
            bit -= 1
            value <<= 1
            field = c[_ORDER + bit]
            if c[field] ^ c[field + _OLD]:
                value |= 1
        changed = value
        while True:
            while value >> 7:
                out[at] = value & 127 | 128
                at += 1
                value >>= 7
            out[at] = value
            at += 1
            if not changed:
                break
            while not changed & 1:
                changed >>= 1
                bit += 1
            changed ^= 1
            field = c[_ORDER + bit]
            value = (c[field] - c[field + _OLD]) & MASK
            c[field + _OLD] = c[field]
            value = (MASK - value) << 1 | 1 if value >> 29 else value << 1
        c[entry + 1] = at - start
        c[_NOW_MS] = s[state.NOW_MS]
        c[_STEP] = (c[_STEP] + 1) & MASK

        if s[state.EVENTS] & codes.PAUSED and c[_DUE]:
            c[_DUE] = 0
            c[_CUT] = 1
            c[_SINCE_STOP_MS] = _AFTERMATH_MS
        elif at - start + _LONGEST_STEP_BYTES <= c[SLOT_BYTES]:
            return None
        _start_block(c[_SLOTS], words, control, buffers)

    def due(self) -> int:
        return self.control[_DUE] | self.control[_CUT]

    def _block(self, slot: int) -> memoryview:
        start = slot * self.control[SLOT_BYTES]
        return memoryview(self.ring)[start : start + self.control[SLOT_TABLE + 1 + 2 * slot]]

    def ending(self) -> bytes:
        c = self.control
        return pack("<4I", c[_STEP], c[_NOW_MS], c[STOPS], c[SPELL])

    def drain(self, keep: "Callable[[memoryview, int], object]", ended: bool = False) -> None:
        # Hands each closed block and its worth to `keep`, oldest first, and frees its slot.
        # Steps may interrupt this, unless the run has ended: then the open block goes too.
        c = self.control
        newest = c[NEWEST]
        slots = [(c[SLOT_TABLE + 2 * slot] & NUMBER, slot) for slot in range(c[_SLOTS])]
        for number, slot in sorted(slots):
            entry = SLOT_TABLE + 2 * slot
            c[_PINNED_SLOT] = slot
            if c[entry] & NUMBER == number and (ended or number < newest):
                if number > self._saved:
                    keep(self._block(slot), c[entry] & STOP)
                    self._saved = number
                c[entry] = number
        c[_PINNED_SLOT] = c[_SLOTS]

    def take_due(self) -> None:
        self.control[_CUT] = 0
