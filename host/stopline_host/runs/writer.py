"""Write a log on a computer, through the board's own recorder."""

import json
from collections.abc import Callable
from typing import Any

from stopline.log import recorder

_BUFFER_KIB = 32  # it sets only the size of a block


class LogWriter:
    """Passes each block to `write` once it is full, so no step is ever left out.

    The run starts at 0 ms.
    """

    def __init__(
        self,
        write: Callable[[bytes], object],
        state: list[int],
        settings: dict[str, Any],
        board: str,
        run_id: bytes,
    ) -> None:
        self._write = write
        self._recorder = recorder.Recorder(state, 0, _BUFFER_KIB)
        self._newest = 1
        text = json.dumps(settings, separators=(",", ":")).encode()
        header = recorder.make_header(json.dumps(board)[1:-1], run_id, 0, text)
        for _ in range(2):  # as on a board, so that damage to one copy costs nothing
            self._write_chunk(recorder.HEADER, header)

    def record(self) -> None:
        """Add the step that the core has just made."""
        self._recorder.record()
        if self._recorder.control[recorder.NEWEST] != self._newest:
            self._newest += 1
            self._recorder.drain(self._keep)

    def end(self) -> None:
        self._recorder.drain(self._keep, ended=True)
        self._write_chunk(recorder.END, self._recorder.ending())

    def _keep(self, block: memoryview, _worth: int) -> None:
        self._write_chunk(recorder.BLOCK, block)

    def _write_chunk(self, kind: int, payload: bytes | memoryview) -> None:
        chunk = bytearray()
        recorder.write_chunk(chunk.extend, kind, payload)
        self._write(bytes(chunk))
