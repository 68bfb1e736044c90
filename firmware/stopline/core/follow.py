# Where each thing is, and how fast it moves: a filter that predicts, and is corrected by echoes.
from ..emitters import const, micropython, ptr32
from .state import *

_COAST_MS = const(400)  # for this long, a silent thing keeps its own speed
_FAR_UM = const(FAR_MM * 1000)
_MOST_LEEWAY_UM = const(300000)
_SHORTEST_MEMORY = const(4)
_LONGEST_MEMORY = const(128)


@micropython.viper
def advance_all(s: ptr32, sensor: int, dt_ms: int) -> object:
    # Move each thing on by one step, as a flat surface across the beam that heard it.
    if s[sensor + GHOSTLY_MS] > 0:
        s[sensor + GHOSTLY_MS] -= dt_ms
    thing = sensor + SENSOR_SIZE
    while thing > sensor + FIRST_THING:
        thing -= THING_SIZE
        if not s[thing + SCORE]:
            continue
        if s[thing + AGE_MS] < LONG_MS:
            s[thing + AGE_MS] += dt_ms
        if s[thing + QUIET_MS] < LONG_MS:
            s[thing + QUIET_MS] += dt_ms
        if s[TURN_MDEG] and -180000 < s[thing + TURNED_MDEG] < 180000:
            s[thing + TURNED_MDEG] += s[TURN_MDEG]
            if s[thing + MISSES]:
                degrees = s[sensor + FACING_DEG] - (s[thing + TURNED_MDEG] + 500) // 1000
                degrees = degrees if degrees > 0 else -degrees
                degrees = degrees if degrees < 180 else 360 - degrees
                # This cubic stays within 0.02 of the cosine.
                s[thing + COSINE] = 256 - degrees * degrees * (270 - degrees) // 5695

        # Without encoders our speed is somewhere between the slowest and all of it. Echoes put a
        # middling guess right. In a long silence, take whichever end leaves the thing nearer.
        share = s[SLOWEST_SHARE] + 256 >> 1
        if s[thing + QUIET_MS] > _COAST_MS and s[thing + MISSES]:
            if s[thing + STAYS]:
                share = 256 if s[TRAVEL_UM] * (s[thing + COSINE] >> 4) > 0 else s[SLOWEST_SHARE]
            if s[thing + STAYS] or s[thing + DRIFT_MM_S] > 0:
                s[thing + DRIFT_MM_S] = 0
        toward = s[thing + COSINE] * share >> 8
        ours_um = (s[TRAVEL_UM] + 8 >> 4) * toward >> 4
        nearer_um = ours_um + s[thing + DRIFT_MM_S] * dt_ms
        if nearer_um < 0 <= ours_um and s[thing + MISSES]:
            nearer_um = 0  # a silent thing is not trusted to move away
        gap_um = s[thing + GAP_UM] - nearer_um
        gap_um = 0 if gap_um < 0 else gap_um if gap_um < _FAR_UM else _FAR_UM
        s[thing + GAP_UM] = gap_um
        s[thing + GAP_MM] = (gap_um + 500) // 1000
        if s[thing + LEEWAY_UM] < _MOST_LEEWAY_UM:
            # Encoders may be an eighth out, and a guess from the duty a third.
            size_um = ours_um if ours_um > 0 else -ours_um
            s[thing + LEEWAY_UM] += size_um >> 3 if s[ENCODER_CHANNELS] else size_um * 11 >> 5
        s[thing + TOWARD] = toward


@micropython.viper
def correct(s: ptr32, sensor: int, thing: int, range_mm: int, noise_mm: int) -> object:
    # Correct a thing's place and speed, as a least-squares line through its last echoes would.
    # `blur` is the noise over the travel of a thing at 0.35 m/s in one period, squared, times 12.
    # The noisier the sensor, the more echoes it takes to know the speed to 0.1 m/s.
    period_ms = s[sensor + PERIOD_MS]
    blur = noise_mm * 10 // period_ms
    blur *= blur
    count = s[thing + ECHOES]
    spread = count * (count * count - 1)
    if count < _SHORTEST_MEMORY or (spread < blur * 12 and count < _LONGEST_MEMORY):
        count += 1
    elif count > _SHORTEST_MEMORY and spread > blur * 24:
        count -= 1
    speed_gain = (count - 1) * (6 << 16) // (count * (count * count - 1) + blur)
    place_gain = 65536 // count + ((count - 1) * speed_gain >> 1)

    surprise_mm = s[thing + GAP_MM] - range_mm
    s[thing + GAP_UM] -= surprise_mm * (place_gain * 125 >> 13)
    s[thing + GAP_MM] = (s[thing + GAP_UM] + 500) // 1000
    since_ms = s[thing + QUIET_MS] if s[thing + QUIET_MS] > period_ms else period_ms
    # The gains are in 65536ths, and are taken out in parts, to keep within 31 bits.
    change = (surprise_mm * speed_gain + 64 >> 7) * 125 // since_ms
    drift = s[thing + DRIFT_MM_S] + (change + 32 >> 6)
    if not -FASTEST_MM_S < drift < FASTEST_MM_S:
        drift = FASTEST_MM_S if drift > 0 else -FASTEST_MM_S
    s[thing + DRIFT_MM_S] = drift
    s[thing + ECHOES] = count
    s[thing + HEARD_AT_MM] = range_mm

    s[thing + QUIET_MS] = s[thing + TURNED_MDEG] = s[thing + LEEWAY_UM] = 0
    s[thing + REBOUND_MM] = surprise_mm if surprise_mm > 0 else 0
    s[thing + COSINE] = s[sensor + FACING_COSINE]
