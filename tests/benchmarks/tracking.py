"""The tracked neuron against the bare one, with the lesson's noise at 50 Hz."""

import random
from collections import Counter

from stopline import codes, core
from stopline_host.fold import fold
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile

PROFILE = Profile().with_figures(
    sensor_period_s=0.02,
    sensor_reach_m=10,
    sensor_blind_m=0,
    sensor_noise_m=0.4,
    top_speed_mps=2,
    encoders="quadrature",
    metres_per_count=0.0001,
    shadow=True,
)


def run(approaches=2000, seed=1):
    """Steady approaches to a fixed obstacle from up to 8 m. Every reading counts."""
    rng, rule, neuron = random.Random(seed), Rule(), Neuron()
    params, counts = fold(PROFILE, neuron, rule), Counter()
    for _ in range(approaches):
        state = list(core.new_state(params))
        gap_m, speed_mps, now_ms = rng.uniform(3, 8), rng.uniform(0.2, 2), 0
        while gap_m > 0:
            seen_m = max(0.0, rng.gauss(gap_m, 0.4))
            seen_mps = max(0.0, rng.gauss(speed_mps, 0.25))
            ticks = round(seen_mps * 0.02 / PROFILE.metres_per_count)
            inputs = now_ms, codes.VALID, round(seen_m * 1000), ticks, ticks, 0, 0, 0
            tracked = bool(core.step(state, *inputs) & codes.NEURON_SAYS_STOP)
            bare = neuron.logit(seen_m, seen_mps, rule) >= neuron.threshold_logit
            needed = rule.slack_m(gap_m, speed_mps) < 0
            counts["readings"] += 1
            for name, says_stop in (("bare", bare), ("tracked", tracked)):
                counts[f"{name}_misses"] += needed and not says_stop
                counts[f"{name}_false_alarms"] += says_stop and not needed
            gap_m, now_ms = gap_m - speed_mps * 0.02, now_ms + 20
    fewer_misses = counts["tracked_misses"] <= counts["bare_misses"] / 10
    no_more_alarms = counts["tracked_false_alarms"] <= counts["bare_false_alarms"]
    return {**counts, "met": fewer_misses and no_more_alarms}
