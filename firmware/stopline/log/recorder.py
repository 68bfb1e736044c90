# The layout of a run log (docs/log-format.md), and the RAM buffer that a step is written to.
from array import array
from binascii import crc32
from struct import pack

from .. import codes
from ..emitters import const, micropython, ptr8, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# A file is a series of chunks: CHUNK_HEAD, the payload, then the CRC-32 of both.
SYNC = b"\xa7SLG"
FORMAT = const(1)
CHUNK_HEAD = "<4sBBH"  # SYNC, FORMAT, kind, the payload's length
HEADER = const(1)
BLOCK = const(2)
GAP = const(3)
END = const(4)
FLASH_FULL = b"F"  # payloads of a GAP
NOT_SENT = b"L"

# The fields of a step. Those that change most come first, so that its mask is one byte.
DT_MS = const(0)
STATUS = const(1)
RANGE_MM = const(2)
LEFT_COUNTS = const(3)
RIGHT_COUNTS = const(4)
WANT_LEFT = const(5)
WANT_RIGHT = const(6)
EVENTS = const(7)
OUTCOME = const(8)  # the decision's low byte
LEFT_TRIM = const(9)  # duty minus request
RIGHT_TRIM = const(10)
STOPS = const(11)  # stops and faults so far
SPELL = const(12)  # changes between active and parked so far: odd while parked
FIELDS = const(13)
MASK = const(0x3FFFFFFF)  # all arithmetic is modulo 2**30

# The control array starts with the step's fields, and goes on with these.
_STEP = const(13)
_NOW_MS = const(14)
LAST_DECISION = const(15)
NEWEST = const(16)  # the number of the open block, from 1
_SLOT = const(17)
_PREVIOUS_SLOT = const(18)
_PINNED_SLOT = const(19)  # being saved, so not to be reused
_SLOTS = const(20)
_STATE_SIZE = const(21)
_SINCE_ACTIVE_MS = const(22)
_SINCE_STOP_MS = const(23)
LATCH = const(24)
_DUE = const(25)  # only record() writes this
_CUT = const(26)  # a block was closed to be saved
_OLD = const(27)  # the fields of the step before
SLOT_TABLE = const(40)  # two entries a slot: its worth | its block's number, and its length

SLOT_SHIFT = const(11)  # 2 KiB: the snapshot is an eighth of a full block
_ROOM_BYTES = const(2048 - 2 - 5 * FIELDS)  # past this, the next step might not fit
NUMBER = const(0x0FFFFFFF)
QUIET = const(0x10000000)  # worths; a parked or saved block has none
STOP = const(0x30000000)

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


@micropython.viper
def _start_block(c: ptr32, i: int, words: ptr32, state: ptr32) -> object:
    # Takes the oldest of the slots that are worth least, and starts it with a snapshot.
    # `i` comes in as the number of slots, since viper keeps two arguments in registers. Loops
    # count down, since its comparisons are slow.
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
    i = c[_STATE_SIZE]
    c[SLOT_TABLE + (slot << 1)] = key
    c[SLOT_TABLE + 1 + (slot << 1)] = (5 + i) << 2
    at = slot << SLOT_SHIFT - 2
    words[at] = c[_STEP]
    words[at + 1] = c[_NOW_MS]
    words[at + 2] = c[STOPS]
    words[at + 3] = c[SPELL]
    words[at + 4] = i
    at += 5
    while i:
        i -= 1
        words[at + i] = state[i]
    i = FIELDS
    while i:
        i -= 1
        c[_OLD + i] = 0


class Recorder:
    def __init__(self, state: "Any", size: int, now_ms: int, buffer_kib: int) -> None:
        slots = max(4, buffer_kib >> SLOT_SHIFT - 10)
        self.ring = bytearray(slots << SLOT_SHIFT)
        # Viper reads any buffer as words; CPython needs a view.
        words: Any = self.ring
        if hasattr(memoryview, "cast"):
            words = memoryview(self.ring).cast("I")
        self.state = state
        self._saved = 0
        self.control = c = array("i", bytes(4 * (SLOT_TABLE + 2 * slots)))
        c[_NOW_MS] = now_ms
        c[LAST_DECISION] = codes.BRAKE << 8
        c[_SLOT] = c[_PINNED_SLOT] = c[_SLOTS] = slots
        c[_SLOT] -= 1
        c[_STATE_SIZE] = size
        c[_SINCE_STOP_MS] = _AFTERMATH_MS
        self._buffers: Any = c, self.ring, words, state  # one look-up a step
        _start_block(c, slots, words, state)

    @micropython.viper
    def record(
        self,
        now_ms: int,
        status: int,
        range_mm: int,
        left_counts: int,
        right_counts: int,
        want_left: int,
        want_right: int,
        events: int,
        decision: int,
    ) -> object:
        control, ring, words, state = self._buffers
        c = ptr32(control)
        dt_ms = (now_ms - c[_NOW_MS]) & MASK
        c[_NOW_MS] = now_ms
        c[_STEP] = (c[_STEP] + 1) & MASK
        c[DT_MS] = dt_ms
        c[STATUS] = status
        if status == codes.VALID:
            c[RANGE_MM] = range_mm
        c[LEFT_COUNTS] = left_counts & MASK
        c[RIGHT_COUNTS] = right_counts & MASK
        c[WANT_LEFT] = want_left & MASK
        c[WANT_RIGHT] = want_right & MASK
        c[EVENTS] = events
        c[OUTCOME] = decision & 255
        c[LEFT_TRIM] = ((decision >> 8 & 255) - 128 - want_left) & MASK
        c[RIGHT_TRIM] = ((decision >> 16) - 128 - want_right) & MASK

        # What is this step worth, if RAM or flash runs out?
        entry = SLOT_TABLE + (c[_SLOT] << 1)
        reason = decision & codes.REASON_MASK
        stopped = 0
        if reason < codes.FIRST_WAITING:
            c[LATCH] = 0
        elif reason >= codes.FIRST_LATCHED and reason != c[LATCH]:
            c[LATCH] = reason
            stopped = 1
        active = left_counts | right_counts
        if decision >> 8 != codes.BRAKE:
            c[_DUE] = active = 1
        elif reason >= codes.FIRST_BRAKING and c[LAST_DECISION] >> 8 != codes.BRAKE:
            stopped = 1
        c[LAST_DECISION] = decision
        if stopped | events & _LABELS:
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
        start = c[_SLOT] << SLOT_SHIFT
        at = start + c[entry + 1]
        value = 0
        field = FIELDS
        while field:
            field -= 1
            value <<= 1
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
                field += 1
            changed ^= 1
            new = c[field]
            value = (new - c[field + _OLD]) & MASK
            c[field + _OLD] = new
            value = (MASK - value) << 1 | 1 if value >> 29 else value << 1
        c[entry + 1] = at - start

        if events & codes.PAUSED and c[_DUE]:
            c[_DUE] = 0
            c[_CUT] = 1
            c[_SINCE_STOP_MS] = _AFTERMATH_MS
        elif at - start <= _ROOM_BYTES:
            return None
        _start_block(c, c[_SLOTS], words, state)

    def due(self) -> int:
        return self.control[_DUE] | self.control[_CUT]

    def unfinished_block(self) -> memoryview:
        return self._block(self.control[_SLOT])

    def _block(self, slot: int) -> memoryview:
        start = slot << SLOT_SHIFT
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
