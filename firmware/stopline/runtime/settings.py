# /stopline.json: a line with the CRC-32 of the rest, then one JSON object.
import binascii
import json

from ..core.state import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def load() -> "tuple[dict[str, Any], bytes]":
    try:
        with open("/stopline.json", "rb") as file:
            checksum = file.readline()
            text = file.read()
    except OSError:
        raise RuntimeError("this board has no Stopline settings: run `stopline deploy`")
    if checksum.strip() != b"%08x" % binascii.crc32(text):
        raise RuntimeError("/stopline.json is damaged or was edited: run `stopline deploy` again")
    settings = json.loads(text)
    if settings["format"] != 1 or settings["core_version"] != VERSION:
        raise RuntimeError("/stopline.json is from another release: run `stopline deploy` again")
    return settings, text
