"""The names of the core's inputs and outputs, which are also how a log names its fields."""

from itertools import takewhile

from stopline.core import state
from stopline.log import recorder

# state.py names them last before FIELDS, so they replace its other constants of the same value.
_NAMES = {
    getattr(state, name): name.lower()
    for name in takewhile("FIELDS".__ne__, vars(state))
    if name.isupper() and name != "INPUTS"
}
INPUTS = tuple(_NAMES[slot] for slot in range(state.INPUTS))
OUTPUTS = tuple(_NAMES[slot] for slot in range(state.INPUTS, state.FIELDS))

# The recorder keeps four of them in another form, and adds two counters.
_RECORDED = _NAMES | {
    state.NOW_MS: "dt_ms",
    state.RANGE_MM: "last_range_mm",
    state.LEFT_DUTY: "left_trim",
    state.RIGHT_DUTY: "right_trim",
    recorder.STOPS: "stops",
    recorder.SPELL: "spell",
}
LOG_FIELDS = tuple(_RECORDED[field] for field in recorder.field_order())
