# `with robot.close_up(gap_mm=...)`. It needs no hardware, so the host's Controller uses it too.
from ..core import state
from ..emitters import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable


class CloseUp:
    # One block. `blocks` holds those that are open, and the newest of them sets the gap. They are
    # a list, and no stack, because asyncio tasks may leave their blocks in any order.

    def __init__(
        self, s: "array[int]", blocks: "list[CloseUp]", gap_mm: float, step: "Callable[[], object]"
    ) -> None:
        _check(s, gap_mm)
        self.gap_mm = round(gap_mm)
        self._state = s
        self._blocks = blocks
        self._step = step

    def __enter__(self) -> None:
        self._blocks.append(self)
        self._apply()

    @micropython.native
    def __exit__(self, kind: object, error: object, trace: object) -> None:
        # Native, so that a Ctrl-C cannot come before the usual rule is back.
        self._blocks.remove(self)
        self._apply()

    @micropython.native
    def _apply(self) -> None:
        self._state[state.CLOSE_UP_MM] = self._blocks[-1].gap_mm if self._blocks else state.NOTHING
        self._step()


def _check(s: "array[int]", gap_mm: float) -> None:
    if isinstance(gap_mm, bool) or not (
        isinstance(gap_mm, (int, float)) and 0 <= gap_mm <= state.FAR_MM  # NaN fails too
    ):
        raise ValueError("gap_mm is %r; give millimetres, from 0 to %d" % (gap_mm, state.FAR_MM))
    sensors = range(state.FIRST_SENSOR, len(s), state.SENSOR_SIZE)
    blindest = max(sensors, key=lambda sensor: s[sensor + state.BLIND_MM])
    blind_mm = s[blindest + state.BLIND_MM]
    if 0 < gap_mm < blind_mm:
        which = "the sensor"
        if len(sensors) > 1:
            which += " that faces %d degrees" % s[blindest + state.FACING_DEG]
        raise ValueError(
            "gap_mm is %s, inside the blind zone of %s, so the robot could not tell when it was "
            "there. Give %d or more, or 0 to touch" % (gap_mm, which, blind_mm)
        )
