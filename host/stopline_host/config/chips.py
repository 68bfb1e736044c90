"""The boards that Stopline knows, and what their pins can do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Model:
    name: str  # as MicroPython reports it
    chip: str
    image: str  # MicroPython's name for the build
    gpios: int = 30
    reserved: tuple[int, ...] = ()  # wired to the radio or the PSRAM
    # A robot's controller has its own bridge and connectors. It lists the boards that it may
    # report itself as; wiring for a bare Pico suits any of them, as all have the same header.
    reports_as: tuple[str, ...] = ()
    is_xrp: bool = False  # its cables come with it, and its editor owns main.py
    short_of_ram: bool = False  # its own library fills much of the heap
    notes: tuple[str, ...] = ()  # for the wiring table

    @property
    def machine(self) -> str:
        return f"{self.name} with {self.chip}"

    @property
    def is_bare(self) -> bool:
        return not self.reports_as


_RADIO = (23, 24, 25, 29)
_XRP_NOTES = ("The XRP's own cables make these connections. Switch its battery on.",)
MODELS = {
    "pico": Model("Raspberry Pi Pico", "RP2040", "RPI_PICO"),
    "pico-w": Model("Raspberry Pi Pico W", "RP2040", "RPI_PICO_W", reserved=_RADIO),
    "pico2": Model("Raspberry Pi Pico2", "RP2350", "RPI_PICO2"),
    "pico2-w": Model("Raspberry Pi Pico 2 W", "RP2350", "RPI_PICO2_W", reserved=_RADIO),
    "maker-pi-rp2040": Model(
        "Raspberry Pi Pico",
        "RP2040",
        "RPI_PICO",
        reports_as=("pico",),
        notes=(
            "The bridge, button and LED are on the board. M1 is the left motor, M2 the right.",
            "Grove ports supply 3.3 V, which suits an HC-SR04P with no divider.",
        ),
    ),
    "xrp-beta": Model(
        "SparkFun XRP Controller (Beta)",
        "RP2040",
        "SPARKFUN_XRP_CONTROLLER_BETA",
        reserved=_RADIO,
        reports_as=("xrp-beta", "pico-w"),  # it carries a Pico W, and may run that image
        is_xrp=True,
        short_of_ram=True,
        notes=_XRP_NOTES,
    ),
    "xrp": Model(
        "SparkFun XRP Controller",
        "RP2350",
        "SPARKFUN_XRP_CONTROLLER",
        gpios=48,
        reserved=(26, 27, 28, 29, 47),
        reports_as=("xrp",),
        is_xrp=True,
        notes=_XRP_NOTES,
    ),
}


def identify(machine: str) -> str | None:
    """The key in MODELS of a board that reports this `os.uname().machine`."""
    machine = machine.removesuffix("-RISCV")
    return next((key for key, model in MODELS.items() if model.machine == machine), None)


def fits(board: str, machine: str) -> bool:
    """Whether wiring meant for `board` makes sense on the board that reports `machine`."""
    model = MODELS[board]
    return "XRP" not in machine if model.is_bare else identify(machine) in model.reports_as


def pwm_output(pin: int) -> int:
    """GPIOs with the same number here always carry the same PWM signal."""
    return pin % 16 if pin < 32 else 16 + pin % 8


def uart_of(pin: int) -> int:
    return (pin + 4) >> 3 & 1


def i2c_of(pin: int) -> int:
    return pin >> 1 & 1


def uart_between(tx: int, rx: int) -> int:
    if (tx % 4, rx % 4) != (0, 1) or uart_of(tx) != uart_of(rx):
        raise ValueError(
            f"no UART has tx on GPIO {tx} and rx on {rx}; "
            "use a multiple of 4 and the next one, such as tx = 4 and rx = 5"
        )
    return uart_of(tx)


def i2c_between(sda: int, scl: int) -> int:
    if (sda % 2, scl % 2) != (0, 1) or i2c_of(sda) != i2c_of(scl):
        raise ValueError(
            f"no I2C bus has sda on GPIO {sda} and scl on {scl}; "
            "use an even GPIO and the next one, such as sda = 4 and scl = 5"
        )
    return i2c_of(sda)
