# Saves a run to flash. Only for a robot that is still: an erase holds off every interrupt.
import os

from ..emitters import const
from .recorder import (
    BLOCK,
    END,
    FLASH_FULL,
    GAP,
    HEADER,
    STOP,
    Recorder,
    make_header,
    write_chunk,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = "/runs"
SUFFIX = ".stoplog"

# As free space falls, quiet driving is left out, then stops, then the run's very file.
QUIET_NEEDS_BYTES = const(224 * 1024)
STOP_NEEDS_BYTES = const(96 * 1024)
RESERVE_BYTES = const(64 * 1024)  # for the next deploy and the user's own files


class Log(Recorder):
    def __init__(
        self, state: "Any", settings: bytes, board_id: str, now_ms: int, buffer_kib: int
    ) -> None:
        super().__init__(state, now_ms, buffer_kib)
        self.header = make_header(board_id, os.urandom(6), now_ms, settings)
        self.full = False
        self.saved = True  # the last write left nothing out
        self._path = ""
        self._file: Any = None
        self._free_bytes = 0
        self._headers = 0  # two copies, so that no one chunk is needed to read the others
        self._begun = self._gap_written = self._failed = False

    def begin(self) -> None:
        if not self._headers:
            self._append(False, False)

    def save(self) -> None:
        self.take_due()  # first, so that a save that fails cannot keep the robot paused
        self._append(True, False)

    def close(self) -> None:
        if self._begun or self.due():
            self._append(True, True)

    def _append(self, blocks: bool, ended: bool) -> None:
        # littlefs commits an append when the file is closed: a power cut keeps all or none of it.
        headers = self._headers
        self._begun = True
        self.saved = False
        try:
            self._path = self._path or _next_path()
            disk = os.statvfs(FOLDER)
            self._free_bytes = disk[0] * disk[3]
            self.full = self._free_bytes < QUIET_NEEDS_BYTES
            if not headers and self._free_bytes < RESERVE_BYTES:
                return
            with open(self._path, "ab") as self._file:
                if not headers:
                    self._write_header()
                if self._failed:
                    self._write_gap()
                    self._failed = False
                if blocks:
                    self.drain(self._keep, ended)
                    if self._headers < 2:
                        self._write_header()
                if ended:
                    write_chunk(self._file.write, END, self.ending())
            self.saved = not self.full
        except MemoryError:
            pass  # what is unsaved waits in the buffer for the next save
        except OSError:
            self._headers = headers
            self._gap_written = False
            self.full = self._failed = True

    def _write_header(self) -> None:
        write_chunk(self._file.write, HEADER, self.header)
        self._headers += 1

    def _write_gap(self) -> None:
        if not self._gap_written:
            write_chunk(self._file.write, GAP, FLASH_FULL)
            self._gap_written = True

    def _keep(self, block: memoryview, worth: int) -> None:
        if not worth:
            return
        if self._free_bytes < (STOP_NEEDS_BYTES if worth == STOP else QUIET_NEEDS_BYTES):
            self.full = True
            self._write_gap()
        else:
            write_chunk(self._file.write, BLOCK, block)
            self._free_bytes -= len(block)
            self._gap_written = False


def _next_path() -> str:
    try:
        names = os.listdir(FOLDER)
    except OSError:
        os.mkdir(FOLDER)
        names = []
    last = 0
    for name in names:
        if name.endswith(SUFFIX) and name[: -len(SUFFIX)].isdigit():
            last = max(last, int(name[: -len(SUFFIX)]))
    return "%s/%05d%s" % (FOLDER, last + 1, SUFFIX)
