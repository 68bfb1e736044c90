"""Soft and thin things answer only some pings. The others hear what is behind them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stopline_host.evaluation.counts import Flags, Floats, Indices

DROPOUT_S = 1.5  # a thing that is heard again this soon, in the same place, never left
_IN_FRONT_M = 0.12
_NEIGHBOURS = 8  # on each side
_ECHOES = 5  # on one line make a thing; a sonar's ghosts scatter
_MOST_READINGS = 20  # between its echoes; a fast sensor has ghosts that often
_FASTEST_MPS = 1.5
_BLOCK = 2048


def behind_soft_things(time_s: Floats, place_m: Floats, leg: Indices, noise_m: float) -> Flags:
    """The readings that came between the echoes of such a thing, and so say nothing of it.

    `place_m` is each reading's range plus the robot's travel.
    """
    farthest_m = place_m.copy()
    for shift in range(1, _NEIGHBOURS // 2 + 1):
        np.maximum(farthest_m[shift:], place_m[:-shift], out=farthest_m[shift:])
        np.maximum(farthest_m[:-shift], place_m[shift:], out=farthest_m[:-shift])
    echoes = np.flatnonzero(place_m < farthest_m - _IN_FRONT_M - 8 * noise_m)
    spread_m = 0.015 + 3 * noise_m
    for _ in range(2):  # ghosts that chance has lined up seldom keep each other's company
        echoes = echoes[_in_line(echoes, time_s[echoes], place_m[echoes], spread_m)]

    apart_s = np.diff(time_s[echoes])
    same = np.abs(np.diff(place_m[echoes])) < 2 * spread_m + _FASTEST_MPS * apart_s
    same &= (
        (apart_s < DROPOUT_S) & (np.diff(echoes) <= _MOST_READINGS) & (np.diff(leg[echoes]) == 0)
    )
    begins = np.zeros(time_s.size, np.int8)
    begins[echoes[:-1][same]] += 1
    begins[echoes[1:][same]] -= 1
    between = np.flatnonzero(np.cumsum(begins, dtype=np.int8))
    behind = np.zeros(time_s.size, bool)
    if between.size:
        its_place_m = np.interp(time_s[between], time_s[echoes], place_m[echoes])
        behind[between] = place_m[between] > its_place_m + _IN_FRONT_M / 2 + 4 * noise_m
    return behind


def _in_line(number: Indices, time_s: Floats, place_m: Floats, spread_m: float) -> Flags:
    """Whether each echo lies on a line of steady motion with enough of those around it."""
    if time_s.size < _ECHOES:
        return np.zeros(time_s.size, bool)
    padded = np.pad(
        [number, time_s, place_m], ((0, 0), (_NEIGHBOURS,) * 2), constant_values=np.nan
    )
    windows = sliding_window_view(padded, 2 * _NEIGHBOURS + 1, axis=1)
    found = []
    for start in range(0, time_s.size, _BLOCK):
        block = windows[:, start : start + _BLOCK]
        readings, later_s, farther_m = block - block[..., _NEIGHBOURS, None]
        later_s[(np.abs(later_s) > DROPOUT_S) | (np.abs(readings) > _MOST_READINGS)] = np.nan
        # Try the line through each neighbour.
        speed_mps = farther_m / np.where(later_s, later_s, np.nan)
        speed_mps[np.abs(speed_mps) > _FASTEST_MPS] = np.nan
        off_m = np.abs(farther_m[:, None] - speed_mps[..., None] * later_s[:, None])
        found.append((off_m < spread_m).sum(axis=2).max(axis=1) >= _ECHOES)
    return np.concatenate(found)
