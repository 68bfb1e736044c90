"""The families of scenes, the robots that each is run on, and a case: one seeded draw of both."""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from stopline_host.errors import StoplineError
from stopline_host.neuron import Rule
from stopline_host.scenarios import clear, close_up, hazards, robots
from stopline_host.scenarios.robots import every_kit, every_light_kit, light_kits, sonar_kits
from stopline_host.scenarios.stage import Scene, Stage
from stopline_host.scenarios.wander import wander

KITS_RULE = Rule(0.2, 0.5)
_CASES_A_SEED = 1_000_000


@dataclass(frozen=True)
class Family:
    group: str
    kind: Literal["hazard", "clear", "visit", "close-up", "wander"]
    scene: Callable[[Stage], Scene]
    builds: Callable[[], tuple[robots.Build, ...]] = every_kit
    quiet: bool = False  # every robot has a quiet sensor


_with_rear = partial(sonar_kits, 0, 180)

FAMILIES = {
    "wall": Family("plain", "hazard", hazards.wall),
    "close-start": Family("plain", "hazard", hazards.close_start),
    "corner": Family("plain", "hazard", hazards.corner),
    "chair-leg": Family("plain", "hazard", hazards.chair_leg, sonar_kits),
    "head-on": Family("plain", "hazard", hazards.head_on),
    "reversing": Family("plain", "hazard", hazards.reversing, _with_rear),
    "cushion": Family("soft", "hazard", hazards.cushion, sonar_kits),
    "silent-cat": Family("lost-echo", "hazard", hazards.silent_cat, sonar_kits),
    "drift-off-square": Family("lost-echo", "hazard", hazards.drift_off_square, sonar_kits),
    "silent-wall": Family("lost-echo", "hazard", hazards.silent_wall),
    "slower-leader": Family("moving", "hazard", hazards.slower_leader),
    "braking-leader": Family("moving", "hazard", hazards.braking_leader),
    "crossing-pet": Family("moving", "hazard", hazards.crossing_pet),
    "pet-from-cover": Family("moving", "hazard", hazards.pet_from_cover),
    "roaming-pet": Family("moving", "hazard", hazards.roaming_pet),
    "far-silent-wall": Family("faint", "hazard", hazards.far_silent_wall),
    "barely-heard-wall": Family("faint", "hazard", hazards.barely_heard_wall, sonar_kits),
    "box-corner": Family("faint", "hazard", hazards.box_corner, sonar_kits),
    "clutter": Family("faint", "hazard", hazards.clutter),
    "unheard-wall": Family("unheard", "hazard", hazards.unheard_wall, sonar_kits),
    "low-obstacle": Family("unheard", "hazard", hazards.low_obstacle),
    "open-floor": Family("open", "clear", clear.open_floor),
    "far-wall": Family("open", "clear", clear.far_wall),
    "corridor": Family("open", "clear", clear.corridor),
    "backing-away": Family(
        "open", "clear", clear.backing_away, lambda: every_kit() + _with_rear()
    ),
    "curving-away": Family("curves", "clear", clear.curving_away),
    "circling": Family("curves", "clear", clear.circling),
    "spin-then-straight": Family("curves", "clear", clear.spin_then_straight),
    "doorway": Family("doorways", "clear", clear.doorway),
    "person-crossing": Family("crossings", "clear", clear.person_crossing),
    "pet-before-a-wall": Family("crossings", "clear", clear.pet_before_a_wall),
    "rug": Family("ghosts", "clear", clear.rug, sonar_kits),
    "other-sonar": Family("ghosts", "clear", clear.other_sonar, sonar_kits),
    "slow-start": Family("quiet", "clear", clear.slow_start, quiet=True),
    "following": Family("quiet", "clear", clear.following, quiet=True),
    "cat-leaves": Family("look-alikes", "clear", clear.cat_leaves, sonar_kits),
    "table-legs": Family("look-alikes", "clear", clear.table_legs),
    "pet-before-open-floor": Family("look-alikes", "clear", clear.pet_before_open_floor),
    "sniffing-cat": Family("visitors", "visit", clear.sniffing_cat, sonar_kits),
    "hand": Family("visitors", "visit", clear.hand, every_light_kit),
    "close-up-wall": Family("close-up", "close-up", close_up.wall, sonar_kits),
    "close-up-from-near": Family("close-up", "close-up", close_up.from_near, sonar_kits),
    "close-up-cushion": Family("close-up", "close-up", close_up.cushion, sonar_kits),
    "wander-one-sonar": Family("wander", "wander", wander, sonar_kits),
    "wander-three-sonars": Family("wander", "wander", wander, partial(sonar_kits, 0, 40, -40)),
    "wander-vl53l1x": Family("wander", "wander", wander, partial(light_kits, "vl53l1x")),
}

# One beam reads much the same in a family that needs a stop and in one that needs none.
LOOK_ALIKES = (
    ("silent-cat", "cat-leaves"),
    ("chair-leg", "table-legs"),
    ("silent-wall", "pet-before-open-floor"),
    ("far-silent-wall", "doorway"),
    ("unheard-wall", "open-floor"),
    ("low-obstacle", "following"),
)


@dataclass(frozen=True)
class Case:
    family: str
    seed: int
    rule: Rule = KITS_RULE

    def __str__(self) -> str:
        return f"{self.family}:{self.seed}"

    @property
    def kind(self) -> str:
        return FAMILIES[self.family].kind

    def stage(self) -> tuple[Stage, Scene]:
        """The same robot and scene each time, ready to run."""
        family, rng = FAMILIES[self.family], random.Random(str(self))
        stage = Stage(robots.draw_robot(rng, family.builds(), family.quiet), self.rule, rng)
        if family.kind == "clear":
            stage.patience_s = 10
        return stage, family.scene(stage)


def case_named(name: str, rule: Rule) -> Case:
    family, _, seed = name.rpartition(":")
    if family not in FAMILIES or not seed.removeprefix("-").isdecimal():
        raise StoplineError(f"there is no case {name!r}; give a family and a seed, as in wall:7")
    return Case(family, int(seed), rule)


def families_named(names: Iterable[str]) -> list[str]:
    """By their own names or their groups'.

    With no names, all but the long wander runs, and the close-ups, which no peer can do.
    """
    wanted, groups = set(names), dict.fromkeys(family.group for family in FAMILIES.values())
    if unknown := wanted - {*FAMILIES, *groups}:
        raise StoplineError(
            f"there is no family named {min(unknown)!r}; the groups are {', '.join(groups)}, "
            f"and their families are {', '.join(FAMILIES)}"
        )
    wanted = wanted or set(groups) - {"close-up", "wander"}
    return [name for name, family in FAMILIES.items() if wanted & {name, family.group}]


def draw_cases(seed: int, count: int, rule: Rule, families: list[str]) -> list[Case]:
    """The families take turns. A family's first cases are the same whatever runs beside it."""
    return [
        Case(
            families[number % len(families)], seed * _CASES_A_SEED + number // len(families), rule
        )
        for number in range(count)
    ]
