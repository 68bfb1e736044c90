"""Writing a file so that a crash leaves either the old one or the new."""

import os
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    path = path.resolve()  # a link stays a link
    draft = path.with_name(f"{path.name}.{os.getpid()}.part")
    with draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
