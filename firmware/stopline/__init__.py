# Stopline's board package. `Robot` loads on first use, so that boot.py stays quick and the
# host can import the pure core without `machine`.
import sys

# Before each Run, the XRP's editors drop from sys.modules all that has no "XRPLib" in its name,
# and do not reset the board. So boot.py lists the package under this name too.
KEPT_AS = "stopline, kept with XRPLib"


def _list_again(names: "dict[str, object]") -> None:
    # Puts our modules back in sys.modules, so that no second copy of one is loaded.
    for module in names.values():
        if isinstance(module, type(sys.modules[KEPT_AS])):
            name = module.__name__
            if name.startswith("stopline.") and name not in sys.modules:
                sys.modules[name] = module
                _list_again(module.__dict__)


if KEPT_AS in sys.modules:
    for _item in sys.modules[KEPT_AS].__dict__.items():
        globals().setdefault(*_item)
    _list_again(globals())
    sys.modules[KEPT_AS] = sys.modules[__name__]
    from .rp2 import guards

    guards.put_back()


def __getattr__(name: str) -> object:
    if name == "Robot":
        from .robot import Robot

        return Robot
    if name[0] == "_":
        raise AttributeError(name)
    # MicroPython's `from stopline import core` asks here, and does not go on to import it.
    try:
        return __import__("stopline." + name, None, None, (name,))
    except ImportError as error:
        raise AttributeError(str(error))
