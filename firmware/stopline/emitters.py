# The names that MicroPython's compiler treats specially, so that CPython can run the same source.
#
# Rules for viper code that must give the same bits everywhere:
# - Keep every value within 31 bits, sign included. A 64-bit build loads a ptr32 unsigned, so the
#   host gives a desktop MicroPython bytecode.
# - Every const() is folded in when the host compiles, so other code on a board cannot read one,
#   except those of codes.py.
# - Viper refuses `-> None`, so a function that returns nothing is marked `-> object`.

ptr8 = ptr16 = ptr32 = lambda buffer: buffer


def const(value: int) -> int:
    return value


class micropython:
    viper = native = staticmethod(lambda function: function)
