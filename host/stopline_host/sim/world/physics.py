"""A motor with its wheel and its share of the robot's mass. Runs under MicroPython too."""

import math


class Wheel:
    """A DC motor: its torque is the applied voltage less its back EMF, limited by grip."""

    def __init__(
        self,
        top_speed_mps: float,
        start_duty: float,
        lag_s: float,
        brake_lag_s: float,
        grip_mps2: float,
        rolling_mps2: float,
    ) -> None:
        self.top_speed_mps = top_speed_mps
        self.start_duty = start_duty
        self.lag_s = lag_s
        self.brake_lag_s = brake_lag_s
        self.grip_mps2 = grip_mps2
        self.rolling_mps2 = rolling_mps2
        self.speed_mps = 0.0

    def advance(self, drive: float, brake: float, dt_s: float) -> float:
        """Return the travel in metres.

        `drive` (-1 to 1) and `brake` (0 to 1) are the shares of the time for which the bridge
        drives and shorts the motor. With neither, the wheel coasts.
        """
        before = self.speed_mps
        push = (drive if drive > 0 else -drive) - self.start_duty
        if push > 0:
            goal = self.top_speed_mps * push / (1 - self.start_duty)
            if drive < 0:
                goal = -goal
            change = (goal - before) * (1 - math.exp(-dt_s / self.lag_s))
        else:
            # A shorted motor brakes in proportion to its speed; friction finishes the stop.
            speed = before if before > 0 else -before
            loss = speed * (1 - math.exp(-brake * dt_s / self.brake_lag_s))
            loss = min(speed, loss + self.rolling_mps2 * dt_s)
            change = -loss if before > 0 else loss
        most = self.grip_mps2 * dt_s
        if change > most:
            change = most
        elif change < -most:
            change = -most
        self.speed_mps = before + change
        return (before + change / 2) * dt_s
