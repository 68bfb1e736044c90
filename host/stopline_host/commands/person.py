"""The person at the robot: one at a terminal, or the simulator's hands and eyes."""

from typing import TYPE_CHECKING

from stopline_host.commands.console import ask, choose
from stopline_host.errors import StoplineError

if TYPE_CHECKING:
    from stopline_host.sim.port import SimRobot


class AtTheTerminal:
    def do(self, instruction: str) -> None:
        self._reply(f"{instruction} Then press Enter. ")

    def lift(self, instruction: str, gap_m: float, facing_deg: int) -> None:
        self.do(instruction)

    def work_switch(self, instruction: str, name: str) -> None:
        self.do(instruction)

    def agrees(self, question: str) -> bool:
        return ask(question)

    def wheels_m(self) -> list[float]:
        return [0.0, 0.0]

    def aim_deg(self) -> float:
        return 0.0

    def choose(self, question: str, answers: list[str], measured: str) -> str:
        return choose(question, answers, lambda: self._reply(f"Type 1 to {len(answers)}: "))

    def _reply(self, prompt: str) -> str:
        try:
            return input(prompt)
        except EOFError:
            print()
            return self._unanswered()

    def _unanswered(self) -> str:
        raise StoplineError(
            "this command moves the robot, so it needs your answers; run it in a terminal"
        )


class AtTheSimulator(AtTheTerminal):
    """Handles the simulated robot, and offers each answer, so that Enter is enough."""

    def __init__(self, sim: "SimRobot") -> None:
        self.sim = sim

    def lift(self, instruction: str, gap_m: float, facing_deg: int) -> None:
        self.do(instruction)
        self.face_wall(gap_m, facing_deg)
        self.sim.world.lift(True)

    def face_wall(self, gap_m: float, facing_deg: int = 0) -> None:
        world = self.sim.world
        world.face_wall(gap_m)
        place = world.state()
        world.place(place["x_m"], place["y_m"], -facing_deg)

    def work_switch(self, instruction: str, name: str) -> None:
        self.do(instruction)
        self.sim.world.work_switch(name, 3)

    def wheels_m(self) -> list[float]:
        return list(self.sim.world.state()["wheel_m"])

    def aim_deg(self) -> float:
        return float(self.sim.world.state()["aim_deg"])

    def choose(self, question: str, answers: list[str], measured: str) -> str:
        prompt = f"Type 1 to {len(answers)}, or Enter for what the simulator shows ({measured}): "
        return choose(question, answers, lambda: self._reply(prompt), enter=measured)

    def _unanswered(self) -> str:
        return ""


def person_at(sim: "SimRobot | None") -> AtTheTerminal:
    return AtTheSimulator(sim) if sim else AtTheTerminal()
