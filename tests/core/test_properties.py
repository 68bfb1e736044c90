"""What holds for every input."""

import ast
import importlib
import inspect
import pkgutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stopline import codes, core
from stopline.core import reasons, state
from support.boardlike import on_micropython
from support.rough_drives import rough_drive, states

seeds = st.integers(0, 2**32)


def fits(value):
    assert -(2**30) <= value < 2**30
    return value


class CheckEveryResult(ast.NodeTransformer):
    def visit_BinOp(self, node):
        return ast.Call(ast.Name("fits", ast.Load()), [self.generic_visit(node)], [])

    def visit_FunctionDef(self, node):
        return self.generic_visit(node) if node.decorator_list else node


@pytest.fixture(scope="module")
def checked_step():
    """The core again, with every intermediate result checked against 31 bits."""
    copies, functions = [], {}
    for found in pkgutil.iter_modules(core.__path__):
        source = inspect.getsource(importlib.import_module(f"stopline.core.{found.name}"))
        tree = ast.fix_missing_locations(CheckEveryResult().visit(ast.parse(source)))
        copies.append(names := {"fits": fits, "__package__": "stopline.core"})
        exec(compile(tree, found.name, "exec"), names)
        functions |= {n.name: names[n.name] for n in tree.body if isinstance(n, ast.FunctionDef)}
    for names in copies:
        names |= functions
    return functions["step"]


@given(seeds, st.booleans())
@settings(max_examples=80)
def test_every_value_fits_31_bits(checked_step, seed, wild):
    for s in states(*rough_drive(seed, 250, wild), checked_step):
        assert -(2**30) <= min(s) <= max(s) < 2**30


@given(seeds, st.booleans())
def test_no_guard_releases_a_brake_or_adds_to_a_request(seed, wild):
    latched = False
    for s in states(*rough_drive(seed, 500, wild)):
        reason, events = s[state.REASON], s[state.EVENTS]
        duties = s[state.LEFT_DUTY], s[state.RIGHT_DUTY]
        for duty, want in zip(duties, (s[state.WANT_LEFT], s[state.WANT_RIGHT]), strict=True):
            assert min(want, 0) <= duty <= max(want, 0)
        if reason >= codes.FIRST_BRAKING or events & (codes.PAUSED | codes.LATE | codes.STOP):
            assert duties == (0, 0)
        if events & (codes.BUMPER | codes.BLOCKED_AHEAD):
            assert sum(duties) <= 0
        if events & codes.BUMPER_BEHIND:
            assert sum(duties) >= 0
        obeyed = not s[state.SHADOW] and s[state.CLOSE_UP_MM] == state.NOTHING
        straight = s[state.WANT_LEFT] == s[state.WANT_RIGHT] and not s[state.TURNING]
        if s[state.SAYS_STOP] and obeyed and straight and s[state.FED_GAP_MM] < 200:
            assert sum(duties) * (-1 if s[state.FED_WAY] else 1) <= 0
        if latched and not events & codes.RESUME:
            assert reason >= codes.FIRST_LATCHED
        latched = reason >= codes.FIRST_LATCHED


def test_micropython_gives_the_same_bits_without_allocating():
    drives = [rough_drive(seed, 600, wild=seed % 3 == 0) for seed in range(15)]
    code = """
import micropython
from stopline.core import state
from stopline.core.decide import step
def replay(params, drive):
    s = state.new_state(params)
    reasons = [0] * len(drive)
    micropython.heap_lock()
    for i in range(len(drive)):
        for slot in range(state.INPUTS):
            s[slot] = drive[i][slot]
        step(s)
        reasons[i] = s[state.REASON]
    micropython.heap_unlock()
    return [reasons, list(s)]
result = [replay(*each) for each in data]
"""
    for drive, theirs in zip(drives, on_micropython(code, drives), strict=True):
        ours = [(s[state.REASON], s) for s in states(*drive)]
        assert [[reason for reason, _ in ours], ours[-1][1]] == theirs


def test_each_reasons_number_is_its_place_among_the_names():
    numbers = {name[2:]: value for name, value in vars(reasons).items() if name.startswith("R_")}
    assert len(numbers) == len(codes.REASONS) - 1  # "creeping" is only in old runs
    for name, number in numbers.items():
        assert codes.REASONS[number].upper().replace(" ", "_") == name
