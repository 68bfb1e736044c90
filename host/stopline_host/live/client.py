"""The host's end of the link that firmware/stopline/runtime/link.py serves."""

import re
import struct
import time
from binascii import crc_hqx
from collections.abc import Callable
from typing import NamedTuple

from serial import Serial

from stopline.log import recorder
from stopline.runtime import link
from stopline_host.errors import StoplineError
from stopline_host.runs import Run, parse_run

RETRY_S = 0.1
FIRST_ANSWER_S = 3.0  # a board that has just been reset needs about one
SILENCE_S = 10.0  # a robot that saves a full buffer to slow flash is silent for several

_ANSWER = struct.Struct(link.ANSWER)
_FRAME = re.compile(rb"@((?:[0-9a-f]{2}){%d,})\n" % (_ANSWER.size + 2))
_FRAME_START = re.compile(rb"@[0-9a-f]{0,256}\Z")
_PING = b"#\r"
_PROMPT = b"\n>>> "
_FROM_REPL = re.compile(rb"(>>> )?(#[0-9a-f]*|MicroPython v.*|Type \"help.*)?\s*")


class NoAnswerError(StoplineError):
    """The port works, but no Robot is running behind it."""


class Answer(NamedTuple):
    token: int
    serial: int
    flags: int
    run: int
    block: int
    offset: int
    reason: int
    left_duty: int
    right_duty: int
    gap_mm: int  # what the neuron was fed; -1 with nothing in sight
    closing_mm_s: int
    speed_mm_s: int
    distances_mm: tuple[int, ...]  # by the sensor's number; -1 likewise
    data: bytes


_DISTANCES = Answer._fields.index("distances_mm")


class Client:
    """One request at a time. Whatever else the board prints goes to `show`, line by line."""

    def __init__(
        self,
        port: Serial,
        show: Callable[[str], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        port.timeout = 0.004
        self.clock = clock
        self.duties: tuple[int, int] | None = None  # percent; None leaves the driving to the robot
        self._port = port
        self._show = show
        self._unread = self._text = b""
        self._token = self._serial = self._events = 0
        self._unanswered = 2
        self._heard_s = clock()
        self._patience_s = FIRST_ANSWER_S
        self._at_prompt = False
        self._last_words = ""

    def send(self, events: int) -> None:
        """Repeat these events in each request until the board has them. It takes them once."""
        self._serial = self._serial % 255 + 1
        self._events |= events

    @property
    def delivered(self) -> bool:
        return not self._events

    def exchange(self, block: int = 0, offset: int = 0xFFFF) -> Answer | None:
        """Ask for the robot's state and for log bytes. None if no whole answer came in time."""
        # Requests that nobody reads would fill the board's 512-byte input, and shut out Ctrl-C.
        self._port.write(self._request(block, offset) if self._unanswered < 2 else _PING)
        pinged = self._unanswered >= 2
        self._unanswered += 1
        deadline_s = self.clock() + RETRY_S
        while self.clock() < deadline_s:
            for answer in self._receive():
                self._unanswered = 0
                self._heard_s, self._patience_s = self.clock(), SILENCE_S
                self._at_prompt, self._last_words = False, ""
                if answer.serial == self._serial:
                    self._events = 0
                # The same token again only echoes a retry; answering it would double the traffic.
                if answer.token != self._token or pinged:
                    self._token = answer.token
                    return answer if answer.flags & link.WHOLE else None
        if self._at_prompt:
            raise NoAnswerError(f"the board's program is not running{self._last_words}")
        if self.clock() - self._heard_s > self._patience_s:
            silence = f"{self._patience_s:.0f} s{self._last_words}"
            raise NoAnswerError(f"the robot has not answered for {silence}")
        return None

    def listen(self, until_s: float) -> None:
        """Wait, and keep reading: a program whose output is not read blocks in `print`."""
        while self.clock() < until_s:
            self._receive()

    def fetch_header(self) -> tuple[bytes, Answer]:
        """The running log's header, and the last answer that carried it."""
        header, run = b"", None
        while True:
            answer = self.exchange(0, len(header))
            if answer and header and answer.run != run:
                header = b""
            elif answer and (answer.block, answer.offset) == (0, len(header)):
                header, run = header + answer.data, answer.run
                if len(answer.data) < link.DATA_BYTES:
                    return header, answer

    def _request(self, block: int, offset: int) -> bytes:
        left, right = self.duties or (0, 0)
        command = self._events | (link.DRIVE if self.duties else 0)
        fields = self._token, self._serial, command, right + 128, left + 128, block, offset
        body = struct.pack(link.REQUEST, *fields)
        return b"#%s%04x\r" % (body.hex().encode(), crc_hqx(body, 0))

    def _receive(self) -> list[Answer]:
        # An answer can land in the middle of a line that the program prints.
        parts = _FRAME.split(self._unread + self._port.read(4096))
        unfinished = _FRAME_START.search(parts[-1])
        self._unread = unfinished[0] if unfinished else b""
        parts[-1] = parts[-1].removesuffix(self._unread)
        text = self._text + b"".join(parts[::2])
        self._at_prompt |= (b"\n" + text).endswith(_PROMPT)
        *lines, rest = text.split(b"\n")
        self._text = rest[-1000:]
        for line in lines:
            if not _FROM_REPL.fullmatch(line):
                words = "".join(filter(str.isprintable, line.decode(errors="replace")))
                self._show(words)
                self._last_words = f" (it last printed: {words[:120]})"
        answers = []
        for frame in (bytes.fromhex(digits.decode()) for digits in parts[1::2]):
            if not crc_hqx(frame, 0):
                fields = _ANSWER.unpack_from(frame)
                data = frame[_ANSWER.size : -2]
                answers.append(Answer._make((*fields[:_DISTANCES], fields[_DISTANCES:], data)))
        return answers


def describe_run(header: bytes) -> Run:
    """The board, neuron and rule that a header names, as a run with no steps."""
    data = bytearray()
    recorder.write_chunk(data.extend, recorder.HEADER, header)
    return parse_run(bytes(data), "the robot's log")
