"""What a recording's numbers mean: markers, stale repeats and the sign of a speed."""

import numpy as np
from numpy.typing import NDArray

from stopline import codes
from stopline_host.tables.column import Column
from stopline_host.tables.names import ROLES, field_of
from stopline_host.tables.rows import Floats, Rows

FLOOR_M = 0.0101  # loggers write 0 or 1 cm for a failed reading; no sensor measures that near
TOUCHING_M = 0.15  # a zero that follows a reading this near is contact
LOWEST_CAP_M = 2.5  # the NXT's 255 cm is the lowest value known to mean "nothing in range"
JUMP_M = 0.3
SLOWEST_SENSOR_S = 0.26


def apply_message_fields(rows: Rows, chosen: dict[str, Column], notes: list[str]) -> None:
    """What a PX4, MAVLink or ROS message says about its own reading."""
    if "reach" not in rows.values:
        return
    fields = {role: rows.values.pop(role) for role in chosen if role not in ROLES}
    distance, reach, blind = rows.values["distance"], fields["reach"], fields.get("blind", 0)
    distance[(distance > 0) & (distance < blind)] = 0  # too close if it was approached
    is_beyond = (reach > 0) & (distance >= reach)
    distance[is_beyond | (fields.get("quality", 1) == 0)] = np.nan
    if "time" in chosen and field_of(chosen["time"].header) in ("sec", "secs"):
        rows.values["time"] += fields.get("nanoseconds", 0) / 1e9
    if np.any(fields.get("facing", 0)):
        notes.append("Its orientation says that this sensor does not face forward.")


def statuses(distance_m: Floats, timed: bool, notes: list[str]) -> NDArray[np.uint8]:
    """Each reading's status. Without time, rows are unrelated, and a 0 is a distance."""
    status = np.full(len(distance_m), codes.VALID, np.uint8)
    status[np.isnan(distance_m)] = codes.CLEAR
    below, too_close = distance_m < 0, distance_m == -np.inf
    distance_m[below] = 0
    if timed:
        capped = _capped(distance_m)
        if capped.any():
            notes.append(f"{distance_m[capped][0]:g} m is the logger's cap, not a distance.")
        status[capped] = codes.CLEAR
        floored = distance_m <= FLOOR_M
        if floored.any():
            reached = _approached(distance_m, (status == codes.VALID) & ~floored)
            contact = (distance_m < 0.009) & reached | too_close
            status[floored] = codes.CLEAR
            status[contact] = codes.NEAR
            distance_m[(distance_m == 0) & ~contact] = np.nan
            for which, what in ((~below, "readings of 0"), (below, "negative distances")):
                if count := np.count_nonzero(contact & which & (distance_m == 0) & ~too_close):
                    notes.append(f"{count} {what} follow an approach: contact.")
    if empty := np.count_nonzero(status == codes.CLEAR):
        notes.append(f"{empty} of {len(status)} readings say that nothing was in range.")
    return status


def _capped(distance_m: Floats) -> NDArray[np.bool_]:
    """The highest value, if it recurs and the readings jump to it rather than drift."""
    known_m = np.nan_to_num(distance_m)
    top: NDArray[np.bool_] = known_m > known_m.max() - 0.0015  # ST's sensors say 8190 or 8191 mm
    jumps = np.abs(np.diff(known_m))[top[1:] != top[:-1]] > JUMP_M
    is_cap = known_m.max() >= LOWEST_CAP_M and top.sum() > 1 and 2 * jumps.sum() > len(jumps)
    return top if is_cap else np.zeros_like(top)


def _approached(distance_m: Floats, valid: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether the last valid reading was all but touching, or falling fast enough to touch."""
    valid_m = np.r_[np.inf, distance_m[valid]]
    falls_m = np.r_[0, 0, -np.diff(valid_m[1:]), 0][: len(valid_m)]
    steady_fall_m = np.minimum(falls_m, np.roll(falls_m, 1))
    reached: NDArray[np.bool_] = valid_m <= np.maximum(TOUCHING_M, 2 * steady_fall_m)
    return reached[np.cumsum(valid)]


def fresh(time_s: Floats, distance_m: Floats) -> NDArray[np.bool_]:
    """False for rows that a loop faster than its sensor filled with the previous reading."""
    steps_m = np.abs(np.diff(np.nan_to_num(distance_m, nan=-1.0, neginf=0)))
    changed = np.r_[True, steps_m > 0]
    changes = np.flatnonzero(changed)
    everything = np.ones(len(time_s), bool)
    if len(changes) < 6:
        return everything
    period_s = np.median(np.diff(time_s[changes]))
    # A slow sensor's logger repeats only some readings, as when it notes an event too.
    if period_s <= SLOWEST_SENSOR_S and np.quantile(np.diff(changes), 0.3) < 2:
        return everything
    if np.quantile(np.diff(time_s), 0.3) > 0.6 * period_s:  # rows come no faster than readings
        return everything
    steps_m = steps_m[steps_m > 0]
    # A slow approach also repeats values, but then moves by the sensor's smallest step.
    creeping = np.median(steps_m) < min(1.5 * steps_m.min(), 0.026)
    if creeping:
        return everything
    # A value that outlasts the period was measured again.
    age_s = time_s - time_s[changes][np.cumsum(changed) - 1]
    remeasured = np.diff(np.maximum(0, age_s / period_s - 0.5) // 1, prepend=0) > 0
    kept: NDArray[np.bool_] = changed | remeasured
    return kept


def is_range_rate(time_s: Floats, distance_m: Floats, speed_mps: Floats) -> bool:
    """Whether a speed is only the difference of the distances, and so says nothing new."""
    rate_mps = np.abs(np.diff(distance_m) / np.diff(time_s))
    moving = rate_mps > 0
    # At speed, a wheel's figure is within 2% too, but does not follow the sensor's noise.
    noise_mps = np.abs(np.diff(rate_mps, prepend=0))
    allowed_mps = np.minimum(0.02 * rate_mps, noise_mps / 4 + 1e-3)
    same = (np.abs(np.abs(speed_mps[1:]) - rate_mps) <= allowed_mps)[moving]
    steady = len(np.unique(np.round(rate_mps[moving], 2))) < 5  # clean motion agrees anyway
    return not steady and bool(same.mean() > 0.8)


def points_away(time_s: Floats, distance_m: Floats, speed_mps: Floats) -> bool:
    """Whether the speed is negative while the distance falls at about that rate."""
    later = np.minimum(np.searchsorted(time_s, time_s + 0.5), len(time_s) - 1)[:-1]
    closing_mps = (distance_m[:-1] - distance_m[later]) / (time_s[later] - time_s[:-1])
    size = np.abs(speed_mps[:-1])
    matches = (closing_mps > 0.02) & (size > closing_mps / 2) & (size < closing_mps * 2)
    matched = speed_mps[:-1][matches]
    against = matched[matched < 0]
    # By squares, so that the jitter of a long rest cannot outvote an approach.
    return bool(against.size >= 3 and against @ against > 0.75 * (matched @ matched))
