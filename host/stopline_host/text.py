"""Text files, as users' editors save them."""

from pathlib import Path

from stopline_host.errors import StoplineError

LIMIT_BYTES = 256 * 1024
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(LIMIT_BYTES + 1)
    if len(data) > LIMIT_BYTES:
        raise StoplineError(f"{path} is over {LIMIT_BYTES // 1024} KiB; check that it is the file")
    text = decoded(data)
    if "\0" in text:
        raise StoplineError(f"{path} is not text; save it as plain text, in UTF-8")
    return text


def decoded(data: bytes) -> str:
    """With plain line ends. Nothing is too messy: a serial capture may open with line noise."""
    import charset_normalizer

    found = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=100)
    # Among numbers, a stray minus sign or micro sign can look tidier when it is misread.
    text = str(next((each for each in found if each.encoding == "utf_8"), found.best() or ""))
    return text.replace("\r\n", "\n").replace("\r", "\n")
