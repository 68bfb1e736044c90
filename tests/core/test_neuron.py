"""The integer neuron against the float one, on CPython and on MicroPython."""

import math
import random

import pytest

from stopline.core.neuron import neuron_line_mm
from stopline.core.state import new_state
from stopline_host.errors import StoplineError
from stopline_host.fold import fold
from stopline_host.lesson import make_examples
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile
from support.boardlike import on_micropython


def lines_on_cpython(params, speeds):
    state = new_state(params)
    return [neuron_line_mm(state, speed) for speed in speeds]


def lines_on_micropython(params, speeds):
    code = """
from stopline.core import neuron, state
s = state.new_state(data[0])
result = [neuron.neuron_line_mm(s, speed) for speed in data[1]]
"""
    return on_micropython(code, [params, speeds])


everywhere = pytest.mark.parametrize("lines", [lines_on_cpython, lines_on_micropython])


def float_says_stop(neuron, rule, distance_m, speed_mps):
    total = (
        neuron.distance_weight * distance_m / rule.margin_m
        + neuron.speed_weight * speed_mps * rule.headway_s / rule.margin_m
        + neuron.bias
    )
    return 1 / (1 + math.exp(-total)) >= neuron.threshold


@everywhere
def test_they_agree_on_all_600_examples(lines):
    examples = [example for part in make_examples().values() for example in part]
    lines_mm = lines(fold(Profile(), Neuron(), Rule()), [round(e[1] * 1000) for e in examples])
    assert len(examples) == 600
    for (distance_m, speed_mps, *_), line_mm in zip(examples, lines_mm, strict=True):
        expected = float_says_stop(Neuron(), Rule(), distance_m, speed_mps)
        assert (round(distance_m * 1000) <= line_mm) == expected


@everywhere
@pytest.mark.parametrize("seed", range(6))
def test_they_agree_more_than_1_mm_from_the_line(lines, seed):
    rng = random.Random(seed)
    neuron = Neuron(threshold=rng.uniform(0.01, 0.99)) if seed > 1 else Neuron()
    rule = [Rule(), Rule(0.2, 0.5), Rule(rng.uniform(0.05, 5), rng.uniform(0, 8))][min(seed, 2)]
    speeds = list(range(-30000, 30001, 13))
    for speed, line_mm in zip(speeds, lines(fold(Profile(), neuron, rule), speeds), strict=True):
        # The integer neuron stops at line_mm and goes at line_mm + 1.
        assert float_says_stop(neuron, rule, (line_mm - 1) / 1000, speed / 1000)
        assert not float_says_stop(neuron, rule, (line_mm + 2) / 1000, speed / 1000)


@pytest.mark.parametrize(
    ("profile", "neuron", "rule", "cause"),
    [
        (Profile(top_speed_mps=99), Neuron(), Rule(), "top_speed_mps is 99"),
        (Profile(brake_lag_s=math.nan), Neuron(), Rule(), "brake_lag_s"),
        (
            Profile().with_figures(sensor_reach_m=0.3, sensor_blind_m=0.2),
            Neuron(),
            Rule(),
            "no room",
        ),
        (Profile(encoders="single"), Neuron(), Rule(), "encoder count"),
        (Profile(), Neuron(threshold=1), Rule(), "threshold"),
        (Profile(), Neuron(distance_weight=1), Rule(), "more cautious"),
        (Profile(), Neuron(), Rule(0, 1), "margin"),
        (Profile(), Neuron(), Rule(50, 1), "past the limit"),
    ],
)
def test_what_the_integers_cannot_hold_is_refused(profile, neuron, rule, cause):
    with pytest.raises(StoplineError, match=cause):
        fold(profile, neuron, rule)
