"""When each run was pulled. A board has no calendar, so a run was driven between the day of its
deploy, which its settings give, and the day of its pull, which a file beside it keeps."""

from datetime import date
from pathlib import Path

_PULLED = ".pulled"  # a line for each run: the day, a space, and the name of its file


def note_pull(run: Path) -> None:
    with run.with_name(_PULLED).open("a", encoding="utf-8") as days:
        days.write(f"{date.today().isoformat()} {run.name}\n")


def pulled_on(run: Path) -> str | None:
    """The day, as 2027-01-31, unless the run has been moved or renamed since."""
    days = run.with_name(_PULLED)
    lines = days.read_text("utf-8", "replace").splitlines() if days.is_file() else []
    return {name: day for day, _, name in (line.partition(" ") for line in lines)}.get(run.name)
