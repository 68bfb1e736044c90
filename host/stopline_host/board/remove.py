"""Take Stopline off a board, and put back what `deploy` moved aside. The runs stay."""

import re
from dataclasses import dataclass

from stopline_host.board.image import APP, BOOT, BRAKE, LIBRARY, MAIN, SETTINGS, root_file
from stopline_host.board.install import (
    KEPT_MAIN,
    clear_stage,
    is_as_deployed,
    rewrite,
    users_boot,
)
from stopline_host.board.session import Board


@dataclass(frozen=True)
class Removed:
    found: bool  # whether the board had any of Stopline
    restored: str | None  # the name under which the user's main.py had waited
    left: list[str]  # the user's files among Stopline's, and copies that deploy kept
    runs: int


def remove_from(board: Board) -> Removed:
    """If this is cut short the robot refuses to move, and doing it again finishes the job."""
    clear_stage(board)
    present = board.sizes("/") | board.sizes(LIBRARY, deep=True)
    files = [path for path, size in present.items() if size is not None]

    def read(path: str) -> bytes:
        return board.read(path) if path in files else b""

    # The settings go first. The lines that brake at a reset go once nothing starts Stopline.
    ours = [SETTINGS] * (SETTINGS in files) + [APP] * is_as_deployed(read(APP))
    main_is_ours = read(MAIN) == root_file(MAIN)
    waiting = read(KEPT_MAIN).decode(errors="replace")
    restored = waiting if waiting in files and (main_is_ours or MAIN not in files) else None
    ours += [MAIN] * main_is_ours
    steps = [f"os.remove({path!r})" for path in ours]
    steps += [f"os.rename({restored!r}, {MAIN!r})"] * bool(restored)
    board.run("\n".join(steps) or "pass")

    boot = read(BOOT)
    theirs = users_boot(boot)
    rest = [path for path in files if path.startswith(LIBRARY + "/") and path.endswith(".mpy")]
    rest += [path for path in (KEPT_MAIN, BRAKE) if path in files]
    if theirs != boot and theirs:
        rewrite(board, BOOT, theirs)
    elif theirs != boot:
        rest.insert(0, BOOT)
    folders = sorted((path for path in present if path.startswith(LIBRARY + "/")), reverse=True)
    folders = [path for path in folders if path not in files] + [LIBRARY, "/lib"] * bool(rest)
    board.run(
        f"for p in {rest!r}: os.remove(p)\n"
        f"for p in {folders!r}:\n try: os.rmdir(p)\n except OSError: pass"  # it is not empty
    )
    nearby = re.compile(rf"{LIBRARY}/.*|/main_old\d*\.py|/stopline_app.*\.py")
    gone = {*ours, *rest, restored}
    left = [path for path in files if path not in gone and nearby.fullmatch(path)]
    runs = sum(path.endswith(".stoplog") for path in board.sizes("/runs"))
    return Removed(bool(ours or rest) or theirs != boot, restored, left, runs)
