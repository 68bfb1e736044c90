"""From a log's bytes to its chunks, and from a block to its steps."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stopline.log import recorder

_HEAD = struct.Struct(recorder.CHUNK_HEAD)
_CHECK_BYTES = 4
_POSITION = struct.Struct("<4I")
_STATE_AT = _POSITION.size + 4


class Chunk(NamedTuple):
    format: int
    kind: int
    payload: bytes
    start: int
    stop: int


class Position(NamedTuple):
    """How far a run has come: the counters before a block's first step, or at the run's end."""

    step: int
    now_ms: int
    stops: int
    spell: int

    @classmethod
    def of(cls, payload: bytes) -> "Position":
        return cls(*_POSITION.unpack_from(payload))


def chunks(data: bytes) -> Iterator[Chunk]:
    """Every chunk whose checksum is right. A bad one's length is not trusted to find the next."""
    start = data.find(recorder.SYNC)
    while 0 <= start <= len(data) - _HEAD.size:
        _, version, kind, length = _HEAD.unpack_from(data, start)
        end = start + _HEAD.size + length
        check = zlib.crc32(memoryview(data)[start:end]).to_bytes(_CHECK_BYTES, "little")
        resume = start + 1
        if data[end : end + _CHECK_BYTES] == check:
            resume = end + _CHECK_BYTES
            yield Chunk(version, kind, data[start + _HEAD.size : end], start, resume)
        start = data.find(recorder.SYNC, resume)


def decode_block(payload: bytes, fields: int) -> tuple[tuple[int, ...], NDArray[np.int32]]:
    """The core's state before the block, and one row of `fields` values for each step.

    A live recording's block may end anywhere; a step that is cut short is left out.
    """
    size = int.from_bytes(payload[_POSITION.size : _STATE_AT], "little")
    steps = payload[_STATE_AT + 4 * size :]
    state = struct.unpack_from(f"<{size}i", payload, _STATE_AT) if steps else ()
    values = _varints(np.frombuffer(steps, np.uint8))
    changes = np.bitwise_count(values).tobytes()
    masks = []
    end, count = 0, len(changes)
    while end < count:
        masks.append(end)
        end += changes[end] + 1
    if end > count:
        end = masks.pop()
    at = np.array(masks, np.intp)
    zigzags = np.delete(values[:end], at)
    rows = np.zeros((len(masks), fields), np.int32)
    rows[values[at, None] & 1 << np.arange(fields) != 0] = zigzags >> 1 ^ -(zigzags & 1)
    return state, rows.cumsum(axis=0, dtype=np.int32) << 2 >> 2  # signed, modulo 2**30


def _varints(raw: NDArray[np.uint8]) -> NDArray[np.int64]:
    ends = np.flatnonzero(raw < 128) + 1
    if not len(ends):
        return np.zeros(0, np.int64)
    starts = np.concatenate(([0], ends[:-1]))
    shifts = 7 * (np.arange(ends[-1]) - np.repeat(starts, ends - starts))
    return np.add.reduceat((raw[: ends[-1]] & 127).astype(np.int64) << shifts, starts)
