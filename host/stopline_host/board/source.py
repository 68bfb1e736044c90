"""A firmware file as MicroPython's compiler should see it. Every line keeps its number.

That compiler folds only a file's own constants: one from another file costs a look-up at each
use, and its name stays in the board's RAM. So each is replaced by its value here, and imports
that then serve nothing are dropped, since every file costs 20 ms at power-up.
"""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_PUBLIC = "codes.py"  # users' programs read its constants
_EMITTERS = ("micropython", "ptr8", "ptr16", "ptr32")  # the compiler of machine code knows these
# As `utime`, a board takes these without searching its flash, where a user's time.py may be.
_BUILT_IN = ("array", "binascii", "io", "json", "machine", "os", "select", "struct", "time")

Edit = tuple[ast.stmt | ast.expr, str]


def board_source(path: Path, machine_code: bool) -> bytes:
    source = path.read_bytes()
    tree, values = ast.parse(source), _constants(path)
    kept: set[str] = set()
    imports: list[ast.Import | ast.ImportFrom] = []

    def edits(node: ast.AST) -> Iterator[Edit]:
        match node:
            case ast.Assign(value=ast.Call(func=ast.Name("const"))):
                if path.name != _PUBLIC:
                    yield node, ""
            case ast.Assign([ast.Name("TYPE_CHECKING")]) | ast.If(ast.Name("TYPE_CHECKING")):
                yield node, ""
            case ast.arg(annotation=ast.Constant() as quoted):
                yield quoted, "object"  # viper takes only its own types
            case ast.Import() | ast.ImportFrom():
                imports.append(node)
            case ast.Attribute(ast.Name("micropython"), "viper" | "native"):
                if not machine_code:
                    node.col_offset -= len("@")
                    yield node, ""
            case ast.Attribute(ast.Name(module), name) if f"{module}.{name}" in values:
                yield node, f"({values[f'{module}.{name}']})"
            case ast.Name(name) if name in values:
                yield node, f"({values[name]})"
            case ast.Name(name):
                if not (machine_code and name in _EMITTERS):
                    kept.add(name)
            case _:
                for child in ast.iter_child_nodes(node):
                    yield from edits(child)

    changes = list(edits(tree))
    unused = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} - kept
    changes += [(node, _board_import(node, unused)) for node in imports]
    return _apply(source, changes)


@cache
def _constants(path: Path) -> dict[str, int]:
    """The file's constants and those it imports, as it spells them: `STOP` or `codes.STOP`."""
    values: dict[str, int] = {}

    def spell_out(name: re.Match[str]) -> str:
        return f"({values[name[0]]})"

    for node in ast.parse(path.read_bytes() if path.exists() else "").body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("const"), [value])):
                values[name] = eval(re.sub(r"[A-Za-z_][\w.]*", spell_out, ast.unparse(value)))
            case ast.ImportFrom(module, aliases, level) if level:
                origin = path.parents[level - 1].joinpath(*(module or "").split("."))
                for alias in aliases:
                    name = alias.asname or alias.name
                    if name == "*":
                        values |= _constants(_file_of(origin))
                    elif (member := _file_of(origin / alias.name)).exists():
                        values |= {f"{name}.{key}": n for key, n in _constants(member).items()}
                    elif alias.name in (theirs := _constants(_file_of(origin))):
                        values[name] = theirs[alias.name]
    return values


def _file_of(module: Path) -> Path:
    return module / "__init__.py" if module.is_dir() else module.with_suffix(".py")


def _board_import(node: ast.Import | ast.ImportFrom, unused: set[str]) -> str:
    unused = unused | {"*"}  # that brings in only constants
    node.names = [alias for alias in node.names if (alias.asname or alias.name) not in unused]
    if isinstance(node, ast.Import):
        for alias in node.names:
            if alias.name in _BUILT_IN:
                alias.name, alias.asname = f"u{alias.name}", alias.asname or alias.name
    elif node.module in _BUILT_IN:
        node.module = f"u{node.module}"
    return ast.unparse(node) if node.names else ""


def _apply(source: bytes, edits: list[Edit]) -> bytes:
    lines = source.split(b"\n")
    for node, text in sorted(edits, key=lambda edit: (-edit[0].lineno, -edit[0].col_offset)):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        line = lines[first][: node.col_offset] + text.encode() + lines[last][node.end_col_offset :]
        lines[first : last + 1] = [line] + [b""] * (last - first)
    return b"\n".join(lines)
