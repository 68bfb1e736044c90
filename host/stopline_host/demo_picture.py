"""The demo's room from above, with the robot's true path and its stops, as an SVG."""

import math
from collections import Counter
from html import escape
from itertools import groupby

from stopline_host.demo_room import BOXES, CUSHION, LEG_RADIUS_M, LEGS, ROOM_M, Place, Tour
from stopline_host.sim.world.body import RADIUS_M
from stopline_host.sim.world.room import Pet

_PIXELS_A_METRE, _BORDER, _CAPTION = 140, 10, 26
_INK, _PATH, _STOP, _WOOD, _FAINT = "#333", "#1565c0", "#c62828", "#a1764a", "#767676"


def draw(tour: Tour) -> str:
    across, down = (round(metres * _PIXELS_A_METRE) for metres in ROOM_M)
    width, height = across + 2 * _BORDER, down + 2 * _BORDER + _CAPTION
    touched = " and the ".join(sorted(tour.touched))
    caption = (
        f"A simulated robot with one sonar: its true path, and the reason for each stop. "
        f"It touched {'the ' + touched if touched else 'nothing'}."
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        f'width="{width}" height="{height}" font-family="sans-serif" font-size="13">',
        f"<title>{escape(caption)}</title>",
        _tag("rect", width=width, height=height, fill="#fff"),
        _tag("rect", x=_BORDER, y=_BORDER, width=across, height=down, fill="#faf7f2", stroke=_INK),
        *_furniture(),
        *_pet(tour.path),
        *_ghosts(tour),
        *_drive(tour),
        _tag("text", caption, x=_BORDER, y=height - 12, fill=_INK),
        "</svg>\n",
    ]
    return "\n".join(parts)


def _furniture() -> list[str]:
    parts = []
    for x_m, y_m, side_m, degrees in BOXES:
        angles = [math.radians(degrees + 45 + 90 * corner) for corner in range(4)]
        corners = [_toward(x_m, y_m, angle, side_m / math.sqrt(2)) for angle in angles]
        parts += [_shape("polygon", corners, fill="#e6cfa7", stroke=_WOOD), _text(x_m, y_m, "box")]
    parts += [_disc(*CUSHION, fill="#d9c7e8"), _text(CUSHION[0], CUSHION[1], "cushion")]
    parts.append(_shape("polygon", list(LEGS), fill="none", stroke=_WOOD, stroke_dasharray="2 4"))
    parts += [_disc(*leg, LEG_RADIUS_M, fill=_WOOD) for leg in LEGS]
    x_m, y_m = (sum(values) / len(LEGS) for values in zip(*LEGS, strict=True))
    return [*parts, _text(x_m, y_m, "table legs")]


def _pet(path: list[Place]) -> list[str]:
    walk = [(x_m, y_m) for place in path for x_m, y_m in place.pets]
    if not walk:
        return []
    x_m, y_m = Counter(walk).most_common(1)[0][0]  # where it paused
    return [
        _shape("polyline", [walk[0], walk[-1]], stroke="#ef8f2f", stroke_dasharray="5 4"),
        _disc(x_m, y_m, Pet.radius_m, fill="#f7b977"),
        _text(x_m + 0.4, y_m, "a pet crosses", down=-26),
    ]


def _ghosts(tour: Tour) -> list[str]:
    spots = [
        _toward(place.x_m, place.y_m, math.radians(place.heading_deg), RADIUS_M + range_m)
        for place, range_m in tour.ghosts
    ]
    rings = [_disc(*s, 0.05, fill="none", stroke=_FAINT, stroke_dasharray="2 2") for s in spots]
    return [*rings, _text(*spots[0], "ghost echoes", down=-20)]


def _drive(tour: Tour) -> list[str]:
    points = [(round(place.x_m, 2), round(place.y_m, 2)) for place in tour.path]
    path = [point for point, _ in groupby(points)]
    parts = [
        _shape("polyline", path[:-1:3] + path[-1:], fill="none", stroke=_PATH, stroke_width=2.5),
        _disc(*path[0], 0.03, fill=_PATH),
        _text(*path[0], "start", down=22, fill=_PATH),
    ]
    for place, reason in tour.stops:
        x_m, y_m, heading = place.x_m, place.y_m, math.radians(place.heading_deg)
        nose = [_toward(x_m, y_m, heading + math.radians(a), 0.06) for a in (0, 150, -150)]
        parts += [
            _disc(x_m, y_m, RADIUS_M, fill=_STOP),
            _shape("polygon", nose, fill="#fff"),
            # To the robot's right, since the tour turns left.
            _text(*_toward(x_m, y_m, heading - math.pi / 2, 0.2 + 0.12 * abs(math.sin(heading))),
                  reason, fill=_STOP),
        ]  # fmt: skip
    return parts


def _toward(x_m: float, y_m: float, heading: float, distance_m: float) -> tuple[float, float]:
    return x_m + distance_m * math.cos(heading), y_m + distance_m * math.sin(heading)


def _pixel(x_m: float, y_m: float) -> tuple[int, int]:
    down_m = ROOM_M[1] - y_m
    return _BORDER + round(x_m * _PIXELS_A_METRE), _BORDER + round(down_m * _PIXELS_A_METRE)


def _disc(x_m: float, y_m: float, radius_m: float, **style: object) -> str:
    x, y = _pixel(x_m, y_m)
    return _tag("circle", None, cx=x, cy=y, r=round(radius_m * _PIXELS_A_METRE), **style)


def _shape(name: str, points: list[tuple[float, float]], **style: object) -> str:
    pixels = " ".join("{},{}".format(*_pixel(*point)) for point in points)
    return _tag(name, None, points=pixels, **style)


def _text(x_m: float, y_m: float, words: str, down: int = 0, fill: str = _INK) -> str:
    x, y = _pixel(x_m, y_m)
    return _tag("text", words, x=x, y=y + 4 + down, fill=fill, text_anchor="middle")


def _tag(name: str, words: str | None = None, **style: object) -> str:
    attributes = "".join(f' {key.replace("_", "-")}="{value}"' for key, value in style.items())
    return f"<{name}{attributes}>{escape(words)}</{name}>" if words else f"<{name}{attributes}/>"
