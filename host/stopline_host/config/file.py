"""Read, write and edit robot.toml."""

import copy
import difflib
import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import tomlkit
from pydantic import ValidationError

from stopline_host.config.schema import FORMAT, RobotConfig, Table
from stopline_host.errors import StoplineError
from stopline_host.files import write_whole
from stopline_host.text import read_text

DEFAULT_PATH = Path("robot.toml")

_KITS = tomllib.loads(Path(__file__).with_name("kits.toml").read_text(encoding="utf-8"))
KITS = tuple(_KITS)


def kit_table(name: str) -> dict[str, Any]:
    """A built-in kit's keys, free to change before `parse_robot`."""
    if name not in KITS:
        raise StoplineError(f"there is no kit named {name!r}; the kits are {', '.join(KITS)}")
    return {"kit": name, **copy.deepcopy(_KITS[name])}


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
        raise StoplineError(f"{source}: {_explain(error)}") from None


def write_robot(path: Path, config: RobotConfig) -> None:
    """Write a file in which every key has its comment, and unused keys are commented out."""
    _write(path, "\n".join(_lines(config, "")) + "\n")


def edit_robot(path: Path, changes: Mapping[str, Any]) -> RobotConfig:
    """Set dotted keys, keeping the user's comments and layout. A bad change writes nothing."""
    text = _read(path)
    _parse_text(text, path)
    document = tomlkit.parse(text)
    for dotted, value in changes.items():
        *tables, key = dotted.split(".")
        table: Any = document
        for name in tables:
            table = table.setdefault(name, {})
        table[key] = value
    text = tomlkit.dumps(document)
    config = _parse_text(text, path)
    _write(path, text)
    return config


def _read(path: Path) -> str:
    if not path.exists():
        raise StoplineError(
            f"there is no file or kit named {str(path)!r}; run `stopline init`, "
            f"or give --robot a file or one of {', '.join(KITS)}"
        )
    return read_text(path)


def _write(path: Path, text: str) -> None:
    write_whole(path, text.replace("\n", os.linesep).encode())


def _parse_text(text: str, path: Path) -> RobotConfig:
    try:
        return parse_robot(tomllib.loads(text), path)
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1 if number else -1]
        raise StoplineError(
            f"{path}: {error} in {line!r:.50}; write each key once, like left = [6, 7], "
            'sensor = "hc-sr04", margin_m = 0.2 or left_reversed = true'
        ) from None


def _table_in(annotation: Any) -> type[Table] | None:
    kinds = (annotation, *get_args(annotation))
    return next((k for k in kinds if isinstance(k, type) and issubclass(k, Table)), None)


def _keys(table: type[Table], prefix: str = "") -> Iterator[str]:
    for name, field in table.model_fields.items():
        name = field.alias or name
        yield prefix + name
        if inner := _table_in(field.annotation):
            yield from _keys(inner, f"{name}.")


def _explain(error: ValidationError) -> str:
    # A misspelt key also shows up as a missing one; the misspelling is the cause.
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    parts = [part for part in problem["loc"] if isinstance(part, str)]
    key = ".".join(parts)
    if problem["type"] == "extra_forbidden":
        return f"unknown key {key!r}; {_suggest(parts)}"
    if problem["type"] == "missing":
        return f"{key} is missing; add it (`stopline init` writes every key)"
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    if parts[0] in ("button", "led"):
        built_in = RobotConfig.model_fields[parts[0]].default
        return f'{parts[0]} is {problem["input"]!r}; give a GPIO number, "{built_in}" or "none"'
    expected = problem["msg"].replace("Input should", "it should").split(" or instance of")[0]
    return f"{key} is {problem['input']!r:.40}; {expected.replace('dictionary', '[table]')}"


def _suggest(parts: list[str]) -> str:
    *tables, name = parts
    known = [key.rpartition(".") for key in _keys(RobotConfig)]
    here = [last for table, _, last in known if table == "".join(tables[:1])]
    homes = [table for table, _, last in known if last == name]
    if homes:
        return f"move it under [{homes[0]}]" if homes[0] else "move it above the first [table]"
    close = difflib.get_close_matches(name.lower(), here, n=1)
    return f"did you mean {close[0]!r}?" if close else f"the keys there are {', '.join(here)}"


def _lines(table: Table | type[Table], name: str) -> Iterator[str]:
    """A table that the robot lacks comes as its class, and is commented out."""
    kind = table if isinstance(table, type) else type(table)
    yield f"# {kind.__doc__}"
    if name:
        yield f"# [{name}]" if table is kind else f"[{name}]"
    for key, field in kind.model_fields.items():
        value = getattr(table, key, None)
        inner = _table_in(field.annotation)
        if inner and isinstance(value, dict):
            for board_id, figures in value.items():
                yield from ("", *_lines(figures, f"{key}.{json.dumps(board_id)}"))
        elif inner and isinstance(value, list):
            heading = f"[{field.alias}]" if len(value) > 1 else str(field.alias)
            for each in value:
                yield from ("", *_lines(each, heading))
        elif inner:
            yield from ("", *_lines(inner if value is None else value, key))
        else:
            shown = field.default if value is None and not field.is_required() else value
            setting = f"{key} =" if shown is None else tomlkit.dumps({key: shown}).strip()
            setting = f"# {setting}" if value is None else setting
            yield f"{setting:<26} # {field.description}" if field.description else setting
