"""Writing a file so that a crash or a full disk leaves either the old one or the new."""

import os
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    target = path.resolve()  # a link stays a link
    draft = target.with_name(f"{target.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
