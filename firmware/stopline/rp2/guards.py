# Puts the sleep and flash guards back, after an editor has emptied sys.modules.
import sys

from . import flash, sleep


def put_back() -> None:
    real = sleep.machine  # type: ignore[attr-defined]
    sys.modules["machine"] = sleep
    sys.modules.setdefault("rp2", flash.rp2)  # type: ignore[attr-defined]
    swaps: list[tuple[object, object]] = [(real, sleep), (flash.Device, flash.GuardedDevice)]
    for guard in sleep.lightsleep, sleep.deepsleep:
        swaps.append((getattr(real, guard.__name__, guard), guard))
    # The new program may have imported the real ones before it imported us.
    for module in [__import__("__main__")] + list(sys.modules.values()):
        if isinstance(module, type(sleep)) and not module.__name__.startswith("stopline"):
            for name, value in module.__dict__.items():
                for unguarded, guarded in swaps:
                    if value is unguarded:
                        setattr(module, name, guarded)
