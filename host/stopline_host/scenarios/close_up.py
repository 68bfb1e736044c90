"""Scenes whose program drives inside `close_up`, at any effort that moves the robot."""

from stopline_host.scenarios.stage import Scene, Stage

GAP_MM = 60
_SECONDS = 120.0  # the run ends sooner, when the robot has stood for a while


def _approach(s: Stage) -> Scene:
    s.close_up_mm = GAP_MM
    s.effort = round(s.rng.uniform(s.robot.figures["start_duty"] + 0.06, 1.0), 2)
    return s.hold((s.effort, s.effort), _SECONDS)


def wall(s: Stage) -> Scene:
    s.wall(s.rng.uniform(0.5, 2.0), s.rng.uniform(-10, 10))
    return _approach(s)


def from_near(s: Stage) -> Scene:
    """As in a maze: the robot sets off where the usual rule would hold it."""
    s.wall(s.rng.uniform(0.1, 0.5), s.rng.uniform(-10, 10))
    return _approach(s)


def cushion(s: Stage) -> Scene:
    s.thing("cushion", s.rng.uniform(0.5, 1.5), 0.2, answers=s.rng.uniform(0.3, 0.8))
    return _approach(s)
