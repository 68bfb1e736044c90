"""What was really ahead, from a smoother that sees the whole run.

It is given the readings and the robot's travel, and nothing of the tracker or the neuron.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stopline_host.evaluation.counts import Flags, Floats, Indices
from stopline_host.evaluation.spans import spans
from stopline_host.evaluation.truth.soft import DROPOUT_S

GHOST_S = 0.12  # what lasts no longer than this, or than four readings, was not there
_LONGEST_BURST = 10  # of ghosts, in the recordings
_GHOST_READINGS = 4
_RAREST = 0.2  # of the pings that a real thing answers
_FASTEST_MPS = 3.0
_NONSENSE_M = 1.0
_SMALL_ZONE_M = 0.05
_HALF_WINDOWS = (2, 4, 8, 16, 32, 64, 128, 256)  # in readings
_AGREE_SIGMAS = 2.5
_GOOD_ENOUGH_MPS = 0.01
_BLOCK = 8192


@dataclass(frozen=True)
class Hindsight:
    """One entry a step."""

    distance_m: Floats  # NaN where nothing was seen
    closing_mps: Floats
    track: Indices  # the same while one obstacle stays in sight; -1 for none
    believed: Flags  # a reading of that obstacle, and no ghost
    noise_m: float


def noise_m(values_m: Floats) -> float:
    """One sigma, from the smaller second differences, which wrong readings do not reach."""
    if values_m.size < 5:
        return 0.01
    # 30% of a normal variable lies within 0.385 sigma; a second difference has 6 variances.
    return max(0.003, float(np.quantile(np.abs(np.diff(values_m, 2)), 0.3)) / 0.385 / 6**0.5)


def slope(time_s: Floats, values: Floats, half_s: float = 0.06) -> Floats:
    """The rate of change over a short span centred on each step."""
    before_s = np.maximum(time_s - half_s, time_s[0])
    after_s = np.minimum(time_s + half_s, time_s[-1])
    change = np.interp(after_s, time_s, values) - np.interp(before_s, time_s, values)
    rate: Floats = change / np.maximum(after_s - before_s, 1e-6)
    return rate


def look_back(
    time_s: Floats,
    range_m: Floats,
    travel_m: Floats,
    leg: Indices,
    rated_noise_m: float,
    pings: Indices | None = None,
) -> Hindsight:
    """`range_m` is NaN without a reading. No thing is followed from one leg into the next.

    For a robot's sonar, `pings` counts its readings so far, with or without an echo.
    """
    read = np.flatnonzero(np.isfinite(range_m))
    # Along the ground a wall stands still however the robot brakes, so long windows fit it.
    place_m = range_m + travel_m
    # A short run that is mostly ghosts would pass them off as noise.
    noise = min(noise_m(place_m[read]), 1.5 * rated_noise_m)
    real, real_track = _tracks(time_s[read], place_m[read], range_m[read], leg[read], noise)
    real = read[real]
    if pings is not None:
        kept = _not_stray(time_s[real], place_m[real], pings[real], real_track)
        real, real_track = real[kept], real_track[kept]
    believed = np.zeros(time_s.size, bool)
    believed[real] = True
    if not real.size:
        no_m, no_mps = np.full((2, time_s.size), np.nan)
        return Hindsight(no_m, no_mps, np.full(time_s.size, -1), believed, noise)

    local = np.maximum(noise, _local_noise_m(place_m[real], real_track))
    fitted_m, drift_mps = _fit(time_s[real], place_m[real], real_track, local)
    drift_mps = _rolling_median(drift_mps, 3)  # chance now and then cuts one window short
    count = np.cumsum(believed)
    latest = real_track[np.maximum(count - 1, 0)]
    following = real_track[np.minimum(count, real.size - 1)]
    in_sight = believed | ((latest == following) & (count > 0) & (count < real.size))
    distance_m = np.maximum(np.interp(time_s, time_s[real], fitted_m) - travel_m, 0)
    closing_mps = slope(time_s, travel_m) - np.interp(time_s, time_s[real], drift_mps)
    distance_m[~in_sight] = closing_mps[~in_sight] = np.nan
    return Hindsight(distance_m, closing_mps, np.where(in_sight, latest, -1), believed, noise)


def _not_stray(time_s: Floats, place_m: Floats, pings: Indices, track: Indices) -> Flags:
    """A rug and another robot's sonar give echoes that line up, but are too rare or too fast."""
    first = np.flatnonzero(np.diff(track, prepend=-1))
    echoes = np.diff(first, append=track.size)
    last = first + echoes - 1
    answered = echoes / (pings[last] - pings[first] + 1)
    # The more pings a thing misses, the more echoes it takes to show that it is there.
    lasting = (answered > _RAREST) & ((answered > 0.7) | (echoes > 2 * _GHOST_READINGS))
    moved_m, lasted_s = np.abs(place_m[last] - place_m[first]), time_s[last] - time_s[first]
    return np.repeat(lasting & (moved_m <= _FASTEST_MPS * lasted_s), echoes)


def falling_mps(time_s: Floats, range_m: Floats, seen: Hindsight) -> Floats:
    """How fast the range itself falls, which no slipping wheel can change. 0 out of sight."""
    real = np.flatnonzero(seen.believed)
    if real.size <= _GHOST_READINGS:
        return np.zeros(time_s.size)
    # Far off, a ghost may be near enough to pass for the wall, and would pass for motion too.
    off_m = np.abs(range_m[real] - _rolling_median(range_m[real], _GHOST_READINGS))
    real = real[off_m <= max(0.05 + 5 * seen.noise_m, np.median(off_m))]
    track = seen.track[real]
    noise = np.maximum(seen.noise_m, _local_noise_m(range_m[real], track))
    rising_mps = _rolling_median(_fit(time_s[real], range_m[real], track, noise)[1], 1)
    return np.where(seen.track < 0, 0, -np.interp(time_s, time_s[real], rising_mps))


def _local_noise_m(place_m: Floats, track: Indices) -> Floats:
    """One sigma around each reading: most sensors are far noisier near the end of their reach."""
    bend_m = np.pad(np.diff(place_m, 2) * (track[2:] == track[:-2]), 1, mode="edge")
    window = np.ones(21) / 21
    return np.sqrt(np.convolve(np.pad(bend_m**2, 10, mode="reflect"), window, "valid") / 6)


def _scatter_m(values_m: Floats, half: int) -> Floats:
    """One sigma around each value, which a few wild ones do not raise."""
    if values_m.size < 3:
        return np.zeros(values_m.size)
    bend_m = np.pad(np.abs(np.diff(values_m, 2)), 1, mode="edge")
    return _rolling_median(bend_m, half) / (0.6745 * 6**0.5)


def too_close(range_m: Floats, rated_noise_m: float, blind_m: float) -> Flags:
    """Readings that stay near but make no sense, as a sensor's do inside its blind zone."""
    read = np.flatnonzero(np.isfinite(range_m))
    nonsense = np.zeros(range_m.size, bool)
    if read.size > _LONGEST_BURST:
        wild = _scatter_m(range_m[read], _LONGEST_BURST) > 0.05 + 2 * rated_noise_m
        usual_m = _rolling_median(range_m[read], 1) if wild.any() else range_m[read]
        for first, after in spans(wild):
            # A sonar's ghosts may crowd together for a while, and then the wall is back.
            crowd = after - first <= 2 * _LONGEST_BURST and after < read.size
            # Nothing gets into a small blind zone without being seen on its way there.
            came_m = usual_m[max(0, first - _LONGEST_BURST) : first + _LONGEST_BURST].min()
            if crowd or (blind_m < _SMALL_ZONE_M and came_m > 3 * _SMALL_ZONE_M):
                wild[first:after] = False
        near = range_m[read] < _NONSENSE_M
        nonsense[read] = (
            wild & near & (_rolling_median(range_m[read], _LONGEST_BURST) < _NONSENSE_M)
        )
    return nonsense


def _rolling_median(values: Floats, half: int) -> Floats:
    windows = sliding_window_view(np.pad(values, half, mode="reflect"), 2 * half + 1)
    blocks = (windows[start : start + _BLOCK] for start in range(0, values.size, _BLOCK))
    return np.concatenate([np.partition(block, half)[:, half].copy() for block in blocks])


def _tracks(
    time_s: Floats, place_m: Floats, range_m: Floats, leg: Indices, noise: float
) -> tuple[Indices, Indices]:
    """The readings that belong to lasting obstacles, and a rising number for each obstacle."""
    if time_s.size < 4:
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    step_s = np.maximum(np.diff(time_s), 1e-4)
    period_s = float(np.median(step_s))
    half = int(np.clip(round(GHOST_S / period_s), _GHOST_READINGS, 25))

    # Take out the local trend: on a slope, ghosts would drag a median along it.
    rate_mps = np.diff(place_m) / step_s
    trend_mps = _rolling_median(rate_mps, 2 * half)
    trend_mps[np.abs(trend_mps) < 2 * noise / period_s / half**0.5] = 0
    level_m = place_m - np.r_[0, np.cumsum(trend_mps * np.minimum(step_s, DROPOUT_S))]
    gate_m = 5 * noise + 0.5 * period_s + np.minimum(0.04 * range_m**2, 0.15 * range_m)
    kept = np.flatnonzero(np.abs(level_m - _rolling_median(level_m, half)) <= gate_m)

    # Ghosts that chance has lined up scatter far more than the readings of a real thing.
    scatter_m = np.zeros(time_s.size)
    scatter_m[kept] = _scatter_m(level_m[kept], 4)
    kept = kept[scatter_m[kept] < 0.03 + noise * (2.5 + 2 * range_m[kept] ** 2)]
    jolt_m = 0.02 * range_m + 7 * np.maximum(noise, scatter_m) + period_s

    # Twice, because dropping a burst of ghosts lets the obstacle behind it join up again.
    for _ in range(2):
        apart_s = np.diff(time_s[kept])
        allowed_m = jolt_m[kept[1:]] + 0.5 * np.minimum(apart_s, 0.3)
        jump_m = np.minimum(np.abs(np.diff(level_m[kept])), np.abs(np.diff(place_m[kept])))
        new = (jump_m > allowed_m) | (apart_s > max(DROPOUT_S, 3 * period_s))
        track = np.r_[0, np.cumsum(new | (np.diff(leg[kept]) != 0))][: kept.size]
        lasting = np.bincount(track)[track] > half
        kept, track = kept[lasting], track[lasting]
    return kept, track


def _fit(time_s: Floats, place_m: Floats, track: Indices, noise: Floats) -> Floats:
    """Each reading's place and speed, as two rows. Blocks keep the running sums precise."""
    clock_s = np.r_[0, np.cumsum(np.diff(time_s) * (np.diff(track) == 0))]
    fitted = np.empty((2, time_s.size))
    for start in range(0, time_s.size, _BLOCK):
        first = max(0, start - _HALF_WINDOWS[-1])
        wide = slice(first, start + _BLOCK + _HALF_WINDOWS[-1])
        lines = _widest_lines(
            clock_s[wide] - clock_s[start], place_m[wide], track[wide], noise[wide]
        )
        fitted[:, start : start + _BLOCK] = lines[:, start - first :][:, :_BLOCK]
    return fitted


def _widest_lines(time_s: Floats, place_m: Floats, track: Indices, noise: Floats) -> Floats:
    """Fit a line around each reading, over the widest window that agrees with all narrower ones.

    This is Lepski's rule: steady motion gets a long average, and a change of speed a short one.
    """
    index = np.arange(time_s.size)
    begins, ends = np.searchsorted(track, track), np.searchsorted(track, track, side="right")
    terms = np.stack([time_s, place_m, time_s * time_s, time_s * place_m])
    sums = np.pad(terms.cumsum(axis=1), ((0, 0), (1, 0)))
    best = np.zeros((2, time_s.size))
    low, high = best - np.inf, best + np.inf
    growing = np.ones(time_s.size, bool)
    for half in _HALF_WINDOWS:
        first, after = np.maximum(index - half, begins), np.minimum(index + half + 1, ends)
        count = after - first
        mean_t, mean_y, mean_tt, mean_ty = (sums.take(after, 1) - sums.take(first, 1)) / count
        # The last term is a prior, that obstacles seldom move faster than 2 m/s.
        spread = count * np.maximum(mean_tt - mean_t**2, 0) + (noise / 2) ** 2
        speed = count * (mean_ty - mean_t * mean_y) / spread
        line = np.stack([mean_y + speed * (time_s - mean_t), speed])
        sigma = noise * np.sqrt([1 / count + (time_s - mean_t) ** 2 / spread, 1 / spread])
        low = np.maximum(low, line - _AGREE_SIGMAS * sigma)
        high = np.minimum(high, line + _AGREE_SIGMAS * sigma)
        growing &= (low <= high).all(axis=0)
        np.copyto(best, line, where=growing)
        growing &= sigma[1] > _GOOD_ENOUGH_MPS
        if not growing.any():
            break
    return best
