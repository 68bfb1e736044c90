# Follows the nearest obstacle through noise and wrong readings, in integers.
#
# Two copies of one filter live at the start of the core's state: the track, which is believed,
# and a candidate, which collects the readings that the track cannot explain.
from .emitters import const, micropython, ptr32

# One filter. Lengths and speeds are in sixteenths of a mm and of a mm/s.
PLACE = const(0)  # distance ahead
DRIFT = const(1)  # the obstacle's own speed, away from us, plus ZERO
COUNT = const(2)  # readings in the filter's memory; 0 when it follows nothing
UNSEEN_MS = const(3)
_CANDIDATE = const(4)
_SEEN_PAST = const(8)  # readings farther than the track since it was last seen
SIZE = const(9)

ZERO = const(1 << 20)  # added to a signed value before it is stored
_MAX_PLACE = const(30000 * 16)
_MAX_DRIFT = const(15000 * 16)
_BELIEVED_AT = const(3)  # readings
_MIN_MEMORY = const(4)
_MAX_MEMORY = const(128)
# That an obstacle has left is the less cautious belief: it takes four echoes from beyond it,
# and this long.
_LEAVES_AFTER_MS = const(250)


@micropython.viper
def advance(s: ptr32, dt_ms: int, travel_um: int, coast_ms: int) -> object:
    # Move both filters on in time. An obstacle's speed is trusted for coast_ms without a reading.
    at = 0
    while at <= _CANDIDATE:
        if s[at + COUNT]:
            unseen_ms = s[at + UNSEEN_MS] + dt_ms
            if unseen_ms > coast_ms:
                unseen_ms = coast_ms
                s[at + DRIFT] = ZERO
                if at:
                    s[_CANDIDATE + COUNT] = 0
            s[at + UNSEEN_MS] = unseen_ms
            # Each product is under 2**28, as dt_ms is at most 1000 and speeds at most 15 m/s.
            moved = ((s[at + DRIFT] - ZERO) * dt_ms - travel_um * 16 + 500) // 1000
            place = s[at + PLACE] + moved
            s[at + PLACE] = 0 if place < 0 else _MAX_PLACE if place > _MAX_PLACE else place
        at += _CANDIDATE


@micropython.viper
def observe(
    s: ptr32, range_mm: int, noise_mm: int, period_ms: int, unknown: int, keep: int
) -> int:
    # Return 1 if the reading fits the track, 2 if it starts a new one, else 0.
    # `unknown` is the most that an obstacle's speed may be, in sixteenths of a m/s.
    # With `keep`, the track gives way to nothing farther.
    at = 0
    while at <= _CANDIDATE:
        count = s[at + COUNT]
        gone_ms = s[at + UNSEEN_MS]
        if gone_ms < period_ms:
            gone_ms = period_ms
        surprise = range_mm * 16 - s[at + PLACE]
        size = surprise if surprise > 0 else 0 - surprise
        # Four sigmas, plus what a wrong speed adds: `unknown` after one reading, then 0.25 m/s.
        gate = noise_mm * 64 + gone_ms * (unknown if count == 1 else 4)
        if count and size <= gate and not size >> 17:
            break
        at += _CANDIDATE

    if at > _CANDIDATE:
        s[_CANDIDATE + PLACE] = range_mm * 16
        s[_CANDIDATE + DRIFT] = ZERO
        s[_CANDIDATE + COUNT] = 1
        s[_CANDIDATE + UNSEEN_MS] = 0
    else:
        # The gains of a least-squares line through `count` readings, with the prior that an
        # obstacle moves at about 0.35 m/s. `blur` is the noise over that speed's travel in one
        # period, squared, times 12. Memory grows until the slope is known to 0.1 m/s.
        blur = noise_mm * 10 // period_ms
        blur *= blur
        spread = count * (count * count - 1)
        if count < _MIN_MEMORY or (spread < blur * 12 and count < _MAX_MEMORY):
            count += 1
        elif count > _MIN_MEMORY and spread > blur * 24:
            count -= 1
        beta = (count - 1) * (6 << 16) // (count * (count * count - 1) + blur)
        alpha = 65536 // count + ((count - 1) * beta >> 1)

        # The surprise is under 2**17, and both gains are cut to fit beside it.
        s[at + PLACE] += surprise * (alpha >> 4) >> 12
        drift = s[at + DRIFT] - ZERO + ((surprise + 8 >> 4) * beta >> 7) * 125 // gone_ms // 4
        drift = _MAX_DRIFT if drift > _MAX_DRIFT else -_MAX_DRIFT if drift < -_MAX_DRIFT else drift
        s[at + DRIFT] = drift + ZERO
        s[at + COUNT] = count
        s[at + UNSEEN_MS] = 0

    if not at:
        if s[_CANDIDATE + COUNT]:
            s[_CANDIDATE + COUNT] -= 1
        s[_SEEN_PAST] = 0
        return 1
    if range_mm * 16 > s[PLACE] and not keep:
        if s[_SEEN_PAST] < _BELIEVED_AT:
            s[_SEEN_PAST] += 1
        elif s[UNSEEN_MS] >= _LEAVES_AFTER_MS:
            s[COUNT] = 0
    if s[_CANDIDATE + COUNT] < _BELIEVED_AT or (s[COUNT] and s[_CANDIDATE + PLACE] > s[PLACE]):
        return 0
    s[PLACE] = s[_CANDIDATE + PLACE]
    s[DRIFT] = s[_CANDIDATE + DRIFT]
    s[COUNT] = s[_CANDIDATE + COUNT]
    s[UNSEEN_MS] = s[_CANDIDATE + COUNT] = s[_SEEN_PAST] = 0
    return 2
