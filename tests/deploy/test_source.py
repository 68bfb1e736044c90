"""What the host does to a firmware file before it compiles it."""

import ast
import builtins
import textwrap
from pathlib import Path

import pytest

import stopline
from stopline_host.board.source import board_source

PACKAGE = Path(stopline.__file__).parent
FILES = sorted(PACKAGE.rglob("*.py"))
each_build = pytest.mark.parametrize("machine_code", [True, False])


def rewritten(folder, source, machine_code=True):
    (folder / "sizes.py").write_text("WIDE = const(1 << 4)\nLOW = const(-WIDE)\ndef area(): ...")
    (folder / "user.py").write_text(textwrap.dedent(source), encoding="utf-8")
    return board_source(folder / "user.py", machine_code).decode()


def test_constants_become_their_values_however_they_are_imported(tmp_path):
    source = """
        from . import sizes
        from .emitters import const
        from .sizes import LOW as DEEP
        _BOTH = const(sizes.WIDE - DEEP)
        result = "µ DEEP", DEEP**2, _BOTH, sizes.LOW  # DEEP
    """
    scope = {}
    exec(rewritten(tmp_path, source), {}, scope)  # any import that was left would fail
    assert scope == {"result": ("µ DEEP", 256, 32, -16)}


def test_an_import_stays_if_it_is_still_used_or_was_never_named(tmp_path):
    source = """
        import time, sys
        from . import sizes, effect
        from .sizes import WIDE, area
        area(WIDE, sizes.area, time, sys)
    """
    assert rewritten(tmp_path, source).strip().splitlines()[:3] == [
        "import utime as time, sys",
        "from . import sizes, effect",
        "from .sizes import area",
    ]


@each_build
def test_every_line_keeps_its_number(machine_code):
    def places(source):
        kinds = ast.FunctionDef, ast.Return, ast.Raise
        return [node.lineno for node in ast.walk(ast.parse(source)) if isinstance(node, kinds)]

    for path in FILES:
        assert places(board_source(path, machine_code)) == places(path.read_bytes())


def defined(tree):
    """The names that a module binds, anywhere."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.alias):
            yield node.asname or node.name
        elif isinstance(
            node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.ExceptHandler
        ):
            yield node.name
        elif isinstance(node, ast.arg):
            yield node.arg


def needed_at_run_time(node):
    """Names that are read, other than those that MicroPython's compiler takes itself."""
    match node:
        case ast.Name(name, ast.Load()):
            yield name
        case ast.Assign(value=ast.Call(func=ast.Name("const"))):
            pass
        case ast.AnnAssign(value=value):
            yield from needed_at_run_time(value) if value else ()
        case ast.FunctionDef(name="_quadrature" | "_single" | "_count_down" | "every_32_cycles"):
            pass  # the PIO assembler lends these their names
        case ast.FunctionDef():
            viper = "micropython.viper" in map(ast.unparse, node.decorator_list)
            uses = (use for statement in node.body for use in needed_at_run_time(statement))
            yield from (use for use in uses if not (viper and use.startswith("ptr")))
        case _:
            for child in ast.iter_child_nodes(node):
                yield from needed_at_run_time(child)


def missing(source):
    tree = ast.parse(source)
    return set(needed_at_run_time(tree)) - set(defined(tree)) - set(vars(builtins))


@each_build
def test_no_file_needs_a_name_that_was_dropped(machine_code):
    assert [(p.name, name) for p in FILES for name in missing(board_source(p, machine_code))] == []


def test_a_pointer_outside_viper_is_noticed(tmp_path):
    assert missing(rewritten(tmp_path, "from .emitters import ptr8\ndef f(b): ptr8(b)")) == {
        "ptr8"
    }
