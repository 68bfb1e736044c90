"""The person at the robot, who handles it and says what it did."""

from collections.abc import Callable
from typing import Any

from stopline_host.errors import StoplineError
from stopline_host.wording import choose


class Person:
    """A simulated robot has no person beside it, so its world stands in for hands and eyes."""

    def __init__(self, sim: Any = None) -> None:
        self.sim = sim

    def do(self, instruction: str, in_sim: Callable[[Any], object] = lambda sim: None) -> None:
        self._reply(f"{instruction} Then press Enter. ")
        if self.sim:
            in_sim(self.sim)

    def wheels_m(self) -> list[float]:
        """How far each simulated wheel has turned."""
        return list(self.sim.world.state()["wheel_m"]) if self.sim else [0.0, 0.0]

    def choose(self, question: str, answers: list[str], in_sim: str) -> str:
        """One of the answers, by its number or its words."""
        shown = in_sim if self.sim else ""
        hint = f", or Enter for what the simulator shows ({shown})" if shown else ""
        prompt = f"Type 1 to {len(answers)}{hint}: "
        return choose(question, answers, lambda: self._reply(prompt), enter=shown)

    def _reply(self, prompt: str) -> str:
        try:
            return input(prompt)
        except EOFError:
            print()
            if self.sim:
                return ""
            raise StoplineError(
                "this command moves the robot, so it needs your answers; run it in a terminal"
            ) from None
