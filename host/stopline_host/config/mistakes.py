"""One line for a mistake in robot.toml: its cause, then the fix."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from stopline_host.config.parts import unsupported
from stopline_host.config.schema import RobotConfig
from stopline_host.config.tables import Table, table_in


def keys_of(table: type[Table], prefix: str = "") -> Iterator[str]:
    for name, field in table.model_fields.items():
        name = field.alias or name
        yield prefix + name
        if inner := table_in(field.annotation):
            yield from keys_of(inner, f"{name}.")


def explain_syntax(error: tomllib.TOMLDecodeError, text: str) -> str:
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1 if number else -1]
    if table := re.match(r"\s*\[+\s*(range|switch)\s*\]", line):
        parts = "sensors" if table[1] == "range" else "switches"
        return (
            f"{error}; with several {parts}, write [[{table[1]}]] above every one, the first too"
        )
    if pasted := re.search("[\u00a0\u2018\u2019\u201c\u201d\u2212]", line.partition("#")[0]):
        character = unicodedata.name(pasted[0]).lower()
        return f"{error}: that line has a {character}, as pasted text may; type it afresh"
    return (
        f"{error} in {line!r:.50}; write each key once, like left = [6, 7], "
        'sensor = "hc-sr04", margin_m = 0.2 or left_reversed = true'
    )


def explain(error: ValidationError, written: Mapping[str, Any]) -> str:
    for found in error.errors():
        value = found["input"] if isinstance(found["input"], str) else ""
        if found["loc"][:1] not in (("range",), ("names",), ("name",)) and (
            refusal := unsupported(f"{found['loc']} {value:.100}")
        ):
            return refusal
    # A misspelt key also shows up as a missing one; the misspelling is the cause.
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    parts = [part for part in problem["loc"] if isinstance(part, str)]
    key = ".".join(parts)
    sensor = _which_sensor(problem["loc"], written)
    if problem["type"] == "extra_forbidden":
        return f"unknown key {key!r}{sensor}; {_suggest(parts)}"
    key += sensor
    if problem["type"] == "missing":
        return f"{key} is missing; add it (`stopline init` writes every key)"
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    if parts[0] in ("button", "led"):
        built_in = RobotConfig.model_fields[parts[0]].default
        return f'{parts[0]} is {problem["input"]!r}; give a GPIO number, "{built_in}" or "none"'
    expected = problem["msg"].replace("Input should", "it should").split(" or instance of")[0]
    return f"{key} is {problem['input']!r:.40}; {expected.replace('dictionary', '[table]')}"


def _which_sensor(place: tuple[int | str, ...], written: Mapping[str, Any]) -> str:
    match place, written.get("range"):
        case ("range", int(number), *_), [_, _, *_] as sensors:
            return f" (sensor {number + 1} of {len(sensors)})"
        case ("switch", int(number), *_), _:
            return f" (switch {number + 1})"
    return ""


def _suggest(parts: list[str]) -> str:
    *tables, name = parts
    known = [key.rpartition(".") for key in keys_of(RobotConfig)]
    here = [last for table, _, last in known if table == "".join(tables[:1])]
    homes = [table for table, _, last in known if last == name]
    if (short := name.removeprefix("sensor_")) in here:
        return f"here it is called {short!r}"
    if homes:
        return f"move it under [{homes[0]}]" if homes[0] else "move it above the first [table]"
    close = difflib.get_close_matches(name.lower(), here, n=1)
    return f"did you mean {close[0]!r}?" if close else f"the keys there are {', '.join(here)}"
