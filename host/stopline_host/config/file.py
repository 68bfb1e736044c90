"""Read, write and edit robot.toml."""

import copy
import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError

from stopline_host.config.mistakes import explain, explain_syntax
from stopline_host.config.parts import unsupported
from stopline_host.config.schema import FORMAT, RobotConfig
from stopline_host.config.tables import Table, table_in
from stopline_host.errors import StoplineError
from stopline_host.files import write_whole
from stopline_host.text import read_text

DEFAULT_PATH = Path("robot.toml")

_KITS = tomllib.loads(Path(__file__).with_name("kits.toml").read_text(encoding="utf-8"))
KITS = tuple(_KITS)


def kit_table(name: str) -> dict[str, Any]:
    """A built-in kit's keys, free to change before `parse_robot`."""
    if name not in KITS:
        unknown = f"there is no kit named {name!r}; the kits are {', '.join(KITS)}"
        raise StoplineError(unsupported(name) or unknown)
    keys = {key: value for key, value in _KITS[name].items() if key != "printed"}
    return {"kit": name, **copy.deepcopy(keys)}


def kit_labels(config: RobotConfig) -> dict[str, Any]:
    """What is printed on the kit's bridge, if the robot still has that bridge."""
    kit = _KITS.get(config.kit)
    same = kit and kit["motors"]["bridge"] == config.motors.bridge
    return dict(kit.get("printed", {})) if kit and same else {}


def robot_path(kit_or_file: str | Path | None) -> Path | None:
    """The file that `--robot` names, or None if it names a kit."""
    return None if kit_or_file in KITS else Path(kit_or_file or DEFAULT_PATH)


def load_robot(kit_or_file: str | Path | None = None) -> RobotConfig:
    path = robot_path(kit_or_file)
    if path is None:
        return parse_robot(kit_table(str(kit_or_file)))
    return _parse_text(_read(path), path)


def parse_robot(table: Mapping[str, Any], source: str | Path = DEFAULT_PATH) -> RobotConfig:
    version = table.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise StoplineError(f"{source} has format {version}, of a later release; upgrade Stopline")
    try:
        return RobotConfig.model_validate(table)
    except ValidationError as error:
        raise StoplineError(f"{source}: {explain(error, table)}") from None


def write_robot(path: Path, config: RobotConfig) -> None:
    """Write a file in which every key has its comment, and unused keys are commented out."""
    _write(path, _text_of(config))


def edit_robot(path: Path, changes: Mapping[str, Any]) -> RobotConfig:
    """Set dotted keys, keeping the user's comments and layout. A bad change writes nothing."""
    text = _read(path)
    _parse_text(text, path)
    text = _changed(text, changes)
    config = _parse_text(text, path)
    _write(path, text)
    return config


def change_robot(config: RobotConfig, changes: Mapping[str, Any], source: str) -> RobotConfig:
    """The robot that `edit_robot` would make of this one. `source` is blamed for a bad change."""
    return _parse_text(_changed(_text_of(config), changes), source)


def _changed(text: str, changes: Mapping[str, Any]) -> str:
    """A value of None removes its key. `range.left.echo` is a key of the sensor named "left"."""
    for dotted, value in changes.items():
        *tables, key = dotted.split(".")
        table: Any = (document := tomlkit.parse(text))
        for name in tables:
            if isinstance(table, list):
                table = next(sensor for sensor in table if sensor.get("name", "front") == name)
            elif table is document or table.get("name") != name:  # a lone table may be named too
                table = table.setdefault(name, {})
        if isinstance(table, list):
            (table,) = table
        if value is not None:
            table[key] = value
            text = _in_its_place(text, key, value, document)
        elif table.pop(key, None) is not None:
            text = tomlkit.dumps(document)
    return text


def _in_its_place(text: str, key: str, value: object, document: tomlkit.TOMLDocument) -> str:
    """The document's text, with the new key on the line that was kept for it, if there is one."""
    for blank in re.finditer(rf"(?m)^# {re.escape(key)} = *(?=#|$)", text):
        filled = f"{text[: blank.start()]}{_setting(key, value):<26} {text[blank.end() :]}"
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(filled) == document.unwrap():
                return filled
    return tomlkit.dumps(document)


def _read(path: Path) -> str:
    if not path.exists():
        if not path.suffix and (refusal := unsupported(path.name)):
            raise StoplineError(refusal)
        raise StoplineError(
            f"there is no file or kit named {str(path)!r}; run `stopline init`, "
            f"or give --robot a file or one of {', '.join(KITS)}"
        )
    return read_text(path)


def _write(path: Path, text: str) -> None:
    write_whole(path, text.replace("\n", os.linesep).encode())


def _parse_text(text: str, path: str | Path) -> RobotConfig:
    try:
        return parse_robot(tomllib.loads(text), path)
    except tomllib.TOMLDecodeError as error:
        raise StoplineError(f"{path}: {explain_syntax(error, text)}") from None


def _text_of(config: RobotConfig) -> str:
    return "\n".join(_lines(config, "")) + "\n"


def _setting(key: str, value: object) -> str:
    return tomlkit.dumps({key: value}).strip()


def _lines(table: Table | type[Table], name: str) -> Iterator[str]:
    """A table that the robot lacks comes as its class, and is commented out."""
    kind = table if isinstance(table, type) else type(table)
    yield f"# {kind.__doc__}"
    if name:
        yield f"# [{name}]" if table is kind else f"[{name}]"
    for key, field in kind.model_fields.items():
        value = getattr(table, key, None)
        inner = table_in(field.annotation)
        if inner and isinstance(value, dict):
            for board_id, figures in value.items():
                yield from ("", *_lines(figures, f"{key}.{json.dumps(board_id)}"))
        elif isinstance(value, dict):
            yield from ("", tomlkit.dumps({key: value}).strip()) if value else ()
        elif inner and isinstance(value, list):
            title = field.alias or key
            heading = f"[{title}]" if len(value) > 1 else title
            for each in value:
                yield from ("", *_lines(each, heading))
        elif inner:
            yield from ("", *_lines(inner if value is None else value, key))
        else:
            shown = field.default if value is None and not field.is_required() else value
            setting = f"{key} =" if shown is None else _setting(key, shown)
            setting = f"# {setting}" if value is None else setting
            yield f"{setting:<26} # {field.description}" if field.description else setting
