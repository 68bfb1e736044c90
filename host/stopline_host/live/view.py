"""What `drive` and `record` show of a running robot."""

from collections import deque

from rich.text import Text

from stopline import codes
from stopline_host.evaluation.counts import sigmoid
from stopline_host.live.client import Answer
from stopline_host.runs import Run

_BAR_CELLS = 40
_ROUTINE = ("saving log", "waiting for sensor")
_MEMORY = "echo lost"
_KEYS = """\
hold w a s d or an arrow: drive   + -: power   space: STOP   r: resume
f: that stop was a false alarm    m: it missed one           q: quit"""


def distances_of(answer: Answer, run: Run) -> str:
    """What each sensor has in sight, by name if there are several."""
    sensors = run.profile.sensors
    if len(sensors) == 1:
        return _metres(answer.distances_mm[0], "nothing in sight")
    pairs = zip(sensors, answer.distances_mm, strict=False)
    return ", ".join(f"{sensor.name} {_metres(gap_mm, 'nothing')}" for sensor, gap_mm in pairs)


def _metres(gap_mm: int, otherwise: str) -> str:
    return f"{gap_mm / 1000:.2f} m" if gap_mm >= 0 else otherwise


def summary_of(answer: Answer, run: Run) -> Text:
    name = codes.REASONS[answer.reason]
    if name == _MEMORY:
        name += ": held until it turns, reverses or is resumed"
    return Text(f"{distances_of(answer, run)}, {answer.speed_mm_s / 1000:+z.2f} m/s, {name}")


class View:
    """The driver's screen. It is plain `Text`, so what the robot prints is never markup."""

    def __init__(self, run: Run, history: deque[str]) -> None:
        self._run = run
        self._answer: Answer | None = None
        self._history = history
        self._listed: set[int] = set()  # the brakes that still hold
        self.stops = 0  # for an obstacle

    def note(self, line: str) -> None:
        self._history.append(line)

    def update(self, answer: Answer, time_s: float) -> None:
        reason = answer.reason
        # A stop lasts until the wheels are driven again, through saves and released keys.
        if answer.left_duty or answer.right_duty:
            self._listed.clear()
        elif reason < codes.FIRST_LATCHED:
            self._listed = {kind for kind in self._listed if kind < codes.FIRST_LATCHED}
        kind = (
            codes.FIRST_BRAKING if codes.FIRST_BRAKING <= reason < codes.FIRST_WAITING else reason
        )
        name = codes.REASONS[reason]
        if kind >= codes.FIRST_BRAKING and kind not in self._listed and name not in _ROUTINE:
            self._listed.add(kind)
            self.stops += kind == codes.FIRST_BRAKING
            self.note(f"{time_s:6.1f} s  brake: {name} ({distances_of(answer, self._run)})")
        self._answer = answer

    def render(self, power_percent: int, heard: bool) -> Text:
        run, answer = self._run, self._answer
        text = Text(f"Driving {run.board} at {power_percent}% power", no_wrap=True)
        if run.profile.shadow:
            text.append(" (shadow mode: only the guards brake)")
        if answer:
            speed = f"{answer.speed_mm_s / 1000:+z.2f} m/s"
            closing = f", closing at {answer.closing_mm_s / 1000:+z.2f} m/s" * (answer.gap_mm >= 0)
            text.append(f"\n\nDistance  {distances_of(answer, run)}\nSpeed     {speed}{closing}")
            text.append(f"\nNeuron    {self._gauge(answer)}\nState     ")
            text.append(*_state(answer.reason, heard))
            text.append(f"\nStops     {self.stops}")
        return text.append("\n".join(["", "", *self._history, "", _KEYS]))

    def _gauge(self, answer: Answer) -> str:
        neuron, probability = self._run.neuron, 0.0
        if answer.gap_mm >= 0:
            logit = neuron.logit(answer.gap_mm / 1000, answer.closing_mm_s / 1000, self._run.rule)
            probability = float(sigmoid(logit))
        bar = ("#" * round(probability * _BAR_CELLS)).ljust(_BAR_CELLS, ".")
        line = round(neuron.threshold * _BAR_CELLS)
        return f"{bar[:line]}|{bar[line:]} {probability:.2f}, threshold {neuron.threshold:g}"


def _state(reason: int, heard: bool) -> tuple[str, str]:
    name = codes.REASONS[reason]
    if not heard:
        return "no answer: the robot is saving its log, or out of reach", "yellow"
    if reason >= codes.FIRST_LATCHED:
        return f"STOPPED: {name}; press r to resume", "bold red"
    if name == _MEMORY:
        return f"HELD: {name}; turn, reverse, or press r if the way is clear", "bold yellow"
    if reason >= codes.FIRST_BRAKING:
        return f"BRAKING: {name}", "bold yellow"
    return name, "green"
