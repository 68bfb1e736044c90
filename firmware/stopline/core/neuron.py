# The lesson's neuron. It is fed a distance and a closing speed, and says whether to stop:
#
#   p = sigmoid(DISTANCE_WEIGHT * distance + SPEED_WEIGHT * speed + BIAS)
#   stop when p >= THRESHOLD
from ..emitters import micropython, ptr32
from .state import LINE_AT_REST, LINE_SLOPE

DISTANCE_WEIGHT = -3.7767266992430883
SPEED_WEIGHT = 3.1908687881141895
BIAS = 4.655746039301993
THRESHOLD = 0.22

# The sigmoid only ever rises, so p >= 0.22 just when the weighted sum >= ln(0.22 / 0.78). Solve
# that for the distance, and the neuron is a straight line, which needs no exp():
#
#   stop when distance <= 1.568 m + 0.845 s * speed
#
# The lesson keeps a margin of 1 m and a headway of 1 s. A kit keeps 0.2 m and 0.5 s, which scales
# the line to 0.314 m + 0.422 s * speed. `stopline deploy` works out those two numbers, from the
# weights above or from your own.


@micropython.viper
def neuron_line_mm(s: ptr32, closing_mm_s: int) -> int:
    # The neuron says stop at this distance or less. The slope is split to keep within 31 bits.
    coarse = closing_mm_s * (s[LINE_SLOPE] >> 8)
    fine = closing_mm_s * (s[LINE_SLOPE] & 255) >> 8
    return (s[LINE_AT_REST] + coarse + fine) >> 8
