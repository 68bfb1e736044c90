"""Change the core in one place at a time, and see whether the tests of its rules notice.

MUTANTS=150 says how many changes to draw, at random, from all that there are.
"""

import ast
import copy
import importlib
import inspect
import io
import multiprocessing
import os
import pkgutil
import random
import secrets
import signal
import sys
from pathlib import Path

import pytest

from stopline import core

TESTS = Path(__file__).parents[1] / "core"
NAMES = ("tracker", "guards", "memory", "faults", "neuron")
RULES = [str(TESTS / f"test_{name}.py") for name in NAMES]
MODULES = [
    importlib.import_module(f"stopline.core.{found.name}")
    for found in pkgutil.iter_modules(core.__path__)
]
SWAPS = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.FloorDiv, ast.FloorDiv: ast.Mult,
    ast.LShift: ast.RShift, ast.RShift: ast.LShift, ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd,
    ast.And: ast.Or, ast.Or: ast.And, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq,
    ast.Lt: ast.GtE, ast.LtE: ast.Gt, ast.Gt: ast.LtE, ast.GtE: ast.Lt,
}  # fmt: skip
BOUNDS = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}


def variants(node):
    """Each other node that could stand in this one's place."""

    def changed(**fields):
        other = copy.copy(node)
        vars(other).update(fields)
        return other

    match node:
        case ast.BinOp() | ast.BoolOp() | ast.AugAssign():
            yield changed(op=SWAPS[type(node.op)]())
        case ast.Compare():
            for at, op in enumerate(node.ops):
                for table in (SWAPS, BOUNDS):
                    if type(op) in table:
                        yield changed(ops=[*node.ops[:at], table[type(op)](), *node.ops[at + 1 :]])
        case ast.UnaryOp():
            yield node.operand
        case ast.Constant(value=bool()):
            yield changed(value=not node.value)
        case ast.Constant(value=int()):
            yield changed(value=node.value + 1)
    if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr):
        yield ast.Pass()


def mutants():
    """(module, a function's tree, a node, what replaces it, a name), for every function."""
    for module in MODULES:
        source = inspect.getsource(module)
        for function in (n for n in ast.parse(source).body if isinstance(n, ast.FunctionDef)):
            for node in (n for statement in function.body for n in ast.walk(statement)):
                for other in variants(node):
                    where = f"{module.__name__.rpartition('.')[2]}.py:{node.lineno}"
                    name = f"{where} {ast.unparse(node)} -> {ast.unparse(other)}"
                    yield module, function, node, other, name


MUTANTS = list(mutants())


def survives(index):
    """In a process of its own."""
    module, function, node, other, _ = MUTANTS[index]

    class Replace(ast.NodeTransformer):
        def visit(self, seen):
            return ast.copy_location(other, seen) if seen is node else self.generic_visit(seen)

    tree, names = ast.Module([Replace().visit(function)], []), dict(vars(module))
    exec(compile(ast.fix_missing_locations(tree), "mutant", "exec"), names)
    getattr(module, function.name).__code__ = names[function.name].__code__
    sys.stdout = io.StringIO()
    signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail("an endless loop"))
    signal.setitimer(signal.ITIMER_VIRTUAL, 30)
    return rules_pass()


def rules_pass():
    # MicroPython reads the source from disk, and would not see the mutant.
    quick = ["-p", "no:cacheprovider", "--assert=plain", "--noconftest", "-k", "not micropython"]
    return not pytest.main(["-xq", "--tb=no", "--disable-plugin-autoload", *quick, *RULES])


def run():
    assert rules_pass()
    seed = secrets.randbelow(10**6)
    drawn = random.Random(seed).sample(range(len(MUTANTS)), int(os.environ.get("MUTANTS", 150)))
    with multiprocessing.get_context("fork").Pool(maxtasksperchild=1) as pool:
        lived = pool.map(survives, drawn, chunksize=1)
    survivors = sorted(MUTANTS[index][-1] for index, it in zip(drawn, lived, strict=True) if it)
    return {
        "seed": seed,
        "mutants": len(MUTANTS),
        "tried": len(drawn),
        "caught": len(drawn) - len(survivors),
        "survivors": survivors,
    }
