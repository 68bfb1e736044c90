"""The tracked neuron against the bare one, with the lesson's noise at 50 Hz."""

import random
import secrets
from collections import Counter

from stopline import codes
from stopline.core import state
from stopline.core.decide import step
from stopline_host.fold import fold
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile, SensorProfile

PROFILE = Profile(
    sensors=(SensorProfile(period_s=0.02, reach_m=10, blind_m=0, noise_m=0.4),),
    top_speed_mps=2,
    encoders="quadrature",
    metres_per_count=0.0001,
    shadow=True,
)


def run(approaches=2000, seed=None):
    """Steady approaches to a fixed obstacle from up to 8 m. Every reading counts."""
    seed = secrets.randbelow(10**6) if seed is None else seed
    rng, rule, neuron = random.Random(seed), Rule(), Neuron()
    params, counts = fold(PROFILE, neuron, rule), Counter()
    for _ in range(approaches):
        s = list(state.new_state(params))
        s[state.STATUS] = codes.VALID
        gap_m, speed_mps = rng.uniform(3, 8), rng.uniform(0.2, 2)
        while gap_m > 0:
            seen_m = max(0.0, rng.gauss(gap_m, 0.4))
            seen_mps = max(0.0, rng.gauss(speed_mps, 0.25))
            ticks = round(seen_mps * 0.02 / PROFILE.metres_per_count)
            s[state.LEFT_COUNTS] = s[state.RIGHT_COUNTS] = ticks
            s[state.RANGE_MM] = round(seen_m * 1000)
            s[state.NOW_MS] += 20
            step(s)
            bare = neuron.logit(seen_m, seen_mps, rule) >= neuron.threshold_logit
            needed = rule.slack_m(gap_m, speed_mps) < 0
            counts["readings"] += 1
            for name, says_stop in (("bare", bare), ("tracked", s[state.SAYS_STOP])):
                counts[f"{name}_misses"] += needed and not says_stop
                counts[f"{name}_false_alarms"] += says_stop and not needed
            gap_m -= speed_mps * 0.02
    fewer_misses = counts["tracked_misses"] <= counts["bare_misses"] / 10
    no_more_alarms = counts["tracked_false_alarms"] <= counts["bare_false_alarms"]
    return {"seed": seed, **counts, "met": fewer_misses and no_more_alarms}
