"""What holds for every input."""

import ast
import inspect

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stopline import codes, core, tracker
from support.boardlike import on_micropython
from support.rough_drives import rough_drive

seeds = st.integers(0, 2**32)


def fits(value):
    assert -(2**30) <= value < 2**30
    return value


class CheckEveryResult(ast.NodeTransformer):
    def visit_BinOp(self, node):
        return ast.Call(ast.Name("fits", ast.Load()), [self.generic_visit(node)], [])

    def visit_FunctionDef(self, node):
        return self.generic_visit(node) if node.decorator_list else node


def checked(module):
    """The module again, with every intermediate result checked against 31 bits."""
    tree = CheckEveryResult().visit(ast.parse(inspect.getsource(module)))
    names = {"fits": fits, "__package__": "stopline"}
    exec(compile(ast.fix_missing_locations(tree), "checked", "exec"), names)
    return names


@pytest.fixture(scope="module")
def checked_step():
    inner, outer = checked(tracker), checked(core)
    outer |= {"advance": inner["advance"], "observe": inner["observe"]}
    return outer["step"]


@given(seeds, st.booleans())
@settings(max_examples=120)
def test_every_value_fits_31_bits_and_none_is_stored_negative(checked_step, seed, wild):
    params, drive = rough_drive(seed, 250, wild)
    state = list(core.new_state(params))
    for inputs in drive:
        checked_step(state, *inputs)
        assert 0 <= min(state) <= max(state) < 2**30


@given(seeds, st.booleans())
def test_no_guard_releases_a_brake_or_adds_to_a_request(seed, wild):
    params, drive = rough_drive(seed, 600, wild)
    state, latched = list(core.new_state(params)), False
    for inputs in drive:
        *_, want_left, want_right, events = inputs
        decision = core.step(state, *inputs)
        reason, duties = decision & codes.REASON_MASK, codes.duties(decision)
        for duty, want in zip(duties, (want_left, want_right), strict=True):
            assert min(want, 0) <= duty <= max(want, 0)
        if reason >= codes.FIRST_BRAKING or events & (codes.PAUSED | codes.LATE | codes.STOP):
            assert duties == (0, 0)
        says_stop = decision & codes.NEURON_SAYS_STOP and not state[core._SHADOW]
        if says_stop or events & codes.BUMPER:
            assert sum(duties) <= 0
        if latched and not events & codes.RESUME:
            assert reason >= codes.FIRST_LATCHED
        latched = reason >= codes.FIRST_LATCHED


def test_micropython_gives_the_same_bits_without_allocating():
    drives = [rough_drive(seed, 800, wild=seed % 3 == 0) for seed in range(24)]
    code = """
import micropython
def replay(params, drive):
    s = core.new_state(params)
    decisions = [0] * len(drive)
    micropython.heap_lock()
    for i in range(len(drive)):
        a, b, c, d, e, f, g, h = drive[i]
        decisions[i] = core.step(s, a, b, c, d, e, f, g, h)
    micropython.heap_unlock()
    return [decisions, list(s)]
result = [replay(*each) for each in data]
"""
    for (params, drive), theirs in zip(drives, on_micropython(code, drives), strict=True):
        state = core.new_state(params)
        assert [[core.step(state, *inputs) for inputs in drive], list(state)] == theirs


def test_the_cores_numbers_fit_the_reasons_and_the_tracker():
    reasons = {value: name[2:] for name, value in vars(core).items() if name.startswith("R_")}
    assert reasons == dict(enumerate(name.upper().replace(" ", "_") for name in codes.REASONS))
    assert core.GAP == tracker.SIZE
