"""Put files on a board so that no interruption leaves a mixture that drives.

Changed files are first copied to a folder of their own and verified, while the old version still
works. Then the settings are removed, which makes the robot refuse to move; the copies are
renamed into place; and the new settings come last.
"""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import PurePosixPath

from stopline_host.board.image import APP, BOOT, LIBRARY, MAIN, SETTINGS
from stopline_host.board.session import Board, BoardCodeError, fingerprint
from stopline_host.errors import StoplineError

KEPT_MAIN = "/stopline.kept"  # holds the name under which the user's main.py waits
_STAGE = "/.stopline-new"
# As deploy writes them, or as the one bare line of an earlier release.
_OUR_BOOT = re.compile(
    rb"(?m)^(try:.*\n\s+import stopline\.boot *(#.*)?\r?\nexcept ImportError:.*\n\s+pass\b.*"
    rb"|import stopline\.boot *(#.*)?\r?)(\n|\Z)"
)
_SEAL = b"\n# Deployed by Stopline: "


@dataclass(frozen=True)
class Installed:
    copied: list[str]
    kept: dict[str, str]  # a user's file that had to make way, and where it is now
    left_main: bool  # the board's own main.py is still in charge


def install(
    board: Board,
    files: dict[str, bytes],
    leave_main: bool = False,
    progress: Callable[[int, int], None] = lambda more, total: None,
) -> Installed:
    """Make the board hold `files`, copying only what differs."""
    present = board.sizes("/") | board.sizes(LIBRARY, deep=True)
    for path in ("/stopline", "/stopline.py", "/stopline.mpy"):
        if path in present:
            raise StoplineError(f"the board's {path} would hide Stopline's package; rename it")

    files = dict(files)
    if BOOT in present:
        files[BOOT] = files[BOOT] + users_boot(board.read(BOOT))
    if APP in files:
        files[APP] = _sealed(files[APP])
    found = board.fingerprints([path for path in files if path in present])
    changed = [path for path in files if found.get(path) != fingerprint(files[path])]
    left_main = leave_main and MAIN in present and MAIN in changed
    if left_main:
        changed.remove(MAIN)

    stale = [path for path in present if _is_stale(path, files)]
    kept = {}
    if MAIN in present and MAIN in changed:
        kept[MAIN] = _backup_name(MAIN, present)
        files[KEPT_MAIN] = kept[MAIN].encode()
        changed.insert(0, KEPT_MAIN)
    if APP in present and (APP in changed or APP not in files):
        if not is_as_deployed(board.read(APP)):
            kept[APP] = _backup_name(APP, present)
        elif APP not in files:
            stale.append(APP)

    if _STAGE in present:
        clear_stage(board)
    if changed or stale or kept:
        changed = [path for path in changed if path != SETTINGS] + [SETTINGS]
        _stage(board, {path: files[path] for path in changed}, progress)
        *moves, last = (f"os.rename('{_STAGE}/{n}', {path!r})" for n, path in enumerate(changed))
        steps = [
            *([f"os.remove({SETTINGS!r})"] if SETTINGS in present else []),
            *(f"os.rename({old!r}, {new!r})" for old, new in kept.items()),
            *moves,
            *(f"os.remove({path!r})" for path in stale),
            last,
            f"os.rmdir({_STAGE!r})",
        ]
        # One command, so a board that has its own power finishes even if the cable is pulled.
        board.run("\n".join(steps))
    return Installed(changed, kept, left_main)


def rewrite(board: Board, path: str, data: bytes) -> None:
    """Replace one file, whole or not at all."""
    _stage(board, {path: data}, lambda more, total: None)
    board.run(f"os.rename('{_STAGE}/0', {path!r})\nos.rmdir({_STAGE!r})")


def _stage(board: Board, files: dict[str, bytes], progress: Callable[[int, int], None]) -> None:
    total = sum(map(len, files.values()))
    folders = sorted({str(up) for path in files for up in PurePosixPath(path).parents} - {"/"})
    try:
        board.run(
            f"for p in {[_STAGE, *folders]!r}:\n try: os.stat(p)\n except OSError: os.mkdir(p)"
        )
        for number, data in enumerate(files.values()):
            board.write(f"{_STAGE}/{number}", data, lambda more: progress(more, total))
    except BoardCodeError as error:
        board.soft_reset()  # closes the file being written
        clear_stage(board)
        raise StoplineError(
            f"{error} while copying, and is unchanged; its flash is probably full, "
            "so make room with `stopline pull --delete`"
        ) from None


def clear_stage(board: Board) -> None:
    board.run(
        f"for p in _walk({_STAGE!r}, False): os.remove(p)\n"
        f"if {_STAGE!r} in _walk('', False): os.rmdir({_STAGE!r})"
    )


def _is_stale(path: str, files: dict[str, bytes]) -> bool:
    """Compiled by another release, or a source that would beat its .mpy."""
    if path in files or not path.startswith(LIBRARY + "/"):
        return False
    return path.endswith(".mpy") or path.removesuffix(".py") + ".mpy" in files


def users_boot(boot: bytes) -> bytes:
    """A boot.py without Stopline's lines."""
    return _OUR_BOOT.sub(b"", boot)


def is_as_deployed(app: bytes) -> bool:
    """False for a program that was written or edited on the board."""
    return app == _sealed(app.rpartition(_SEAL)[0])


def _sealed(source: bytes) -> bytes:
    return b"%s%s%08x\n" % (source, _SEAL, zlib.crc32(source))


def _backup_name(path: str, present: dict[str, int | None]) -> str:
    names = (f"{path.removesuffix('.py')}_old{n if n > 1 else ''}.py" for n in count(1))
    return next(name for name in names if name not in present)
