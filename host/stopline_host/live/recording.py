"""Copy a running robot's log to the host, as it is written."""

import itertools
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from rich.console import Console
from rich.live import Live
from rich.text import Text
from serial import Serial, SerialException

from stopline.log import recorder
from stopline.runtime import link
from stopline_host.errors import StoplineError
from stopline_host.live.client import Answer, Client, NoAnswerError, describe_run
from stopline_host.live.view import summary_of
from stopline_host.runs import SUFFIX, read_run

POLL_S = 0.1
_NEWEST = recorder.NUMBER  # no block has this number, so the board answers with its newest


class LiveFile:
    """One run's file. After each answer it is a sound log, so nothing depends on closing it."""

    def __init__(self, folder: Path, header: bytes, run: int) -> None:
        self.described = describe_run(header)
        folder /= "".join(filter(str.isalnum, self.described.board))
        folder.mkdir(parents=True, exist_ok=True)
        stem = f"live-{datetime.now():%Y%m%d-%H%M%S}"
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        self.path = next(path for name in names if not (path := folder / (name + SUFFIX)).exists())
        self.run = run
        self.block = _NEWEST
        self.payload = b""
        self.path.touch(exist_ok=False)
        self._block_at = self._size = 0
        for _ in range(2):
            self._write(self._size, recorder.HEADER, header)

    def take(self, answer: Answer) -> None:
        if answer.block != self.block and answer.offset == 0 and answer.block:
            # A gap's mark matters only if steps turn out to be missing there.
            self._write(self._size, recorder.GAP, recorder.NOT_SENT)
            self.block, self.payload, self._block_at = answer.block, b"", self._size
        if (answer.block, answer.offset) == (self.block, len(self.payload)) and answer.data:
            self.payload += answer.data
            self._write(self._block_at, recorder.BLOCK, self.payload)

    def end(self) -> None:
        self._write(self._size, recorder.END, b"")

    def _write(self, at: int, kind: int, payload: bytes) -> None:
        chunk = bytearray()
        recorder.write_chunk(chunk.extend, kind, payload)
        with self.path.open("r+b") as file:
            file.seek(at)
            self._size = at + len(chunk)
            file.write(chunk)


class Recording:
    """Follows the robot from run to run, with a file for each."""

    def __init__(self, client: Client, folder: Path) -> None:
        self._client = client
        self._folder = folder
        self.paths: list[Path] = []
        self._file = self._begin()

    def _begin(self) -> LiveFile:
        header, answer = self._client.fetch_header()
        file = LiveFile(self._folder, header, answer.run)
        self.paths.append(file.path)
        return file

    def summary(self, answer: Answer) -> Text:
        return summary_of(answer, self._file.described)

    def catch_up(self) -> Answer:
        """Fetch the rest of the block in hand, and return the last answer."""
        block = None
        while True:
            answer = self._client.exchange(self._file.block, len(self._file.payload))
            if answer and answer.run != self._file.run:
                self._file.end()
                self._file = self._begin()
            elif answer:
                self._file.take(answer)
                block = block or answer.block
                if len(answer.data) < link.DATA_BYTES or answer.block != block:
                    return answer

    def follow(self, seconds: float | None, watch: Callable[[Answer], None]) -> str:
        """Record until Ctrl-C, the time is up, or the robot is gone. Returns why it ended."""
        started_s = self._client.clock()
        why = "the time is up"
        try:
            try:
                while seconds is None or self._client.clock() - started_s < seconds:
                    watch(self.catch_up())
                    self._client.listen(self._client.clock() + POLL_S)
            except KeyboardInterrupt:
                why = "Ctrl-C"
            with suppress(KeyboardInterrupt):
                while self.catch_up().block != self.catch_up().block:
                    pass  # still some blocks behind
        except NoAnswerError as error:
            return str(error)
        except SerialException:
            return "the cable was pulled"
        self._file.end()
        return why


def record_to(
    folder: Path, line: Serial, seconds: float | None, once_begun: Callable[[], None]
) -> None:
    console = Console()
    try:
        recording = Recording(Client(line, lambda text: console.print(Text(text))), folder)
    except NoAnswerError as error:
        raise StoplineError(
            f"{error}; reset the board or start a program that uses Robot, "
            "and check usb_link in robot.toml, or with a radio --baud; "
            "after an upgrade of Stopline, deploy again"
        ) from None
    print(f"Recording to {recording.paths[0]}. Ctrl-C ends it; the robot carries on.")
    once_begun()
    with Live(console=console, auto_refresh=False, transient=True) as status:
        why = recording.follow(
            seconds, lambda answer: status.update(recording.summary(answer), refresh=True)
        )
    print(f"Ended: {why}.")
    for path in recording.paths:
        run = read_run(path)
        span_s = run.time_s[-1] - run.time_s[0] if len(run) else 0
        print(f"Kept {len(run)} steps, {span_s:.1f} s, in {path}")
