"""The kernel arguments that bear on timekeeping."""

from typing import Optional, Sequence

from .._root import Root
from .cmdline import key_of, split_at_init, split_words, value_of
from .records import BootArgs

KEYS = (
    "clocksource",
    "clock",
    "tsc",
    "notsc",
    "hpet",
    "nohpet",
    "no-kvmclock",
    "no-kvmclock-vsyscall",
    "vdso",
)


def read_boot_args(root: Root) -> Optional[BootArgs]:
    text = root.text("proc/cmdline")
    return None if text is None else parse_boot_args(split_words(text))


def parse_boot_args(words: Sequence[str]) -> BootArgs:
    kernel_words, _ = split_at_init(words)
    relevant = [word for word in kernel_words if key_of(word).partition(".")[0] in KEYS]
    source = None
    vdso_off = False
    for word in relevant:
        key, value = key_of(word), value_of(word)
        if key == "clocksource" and "=" in word:
            source = value or None
        elif key == "clock" and "=" in word:
            source = "acpi_pm" if value == "pmtmr" else value or None
        elif key == "vdso":
            vdso_off = value == "0"
    # Repeated tsc= add up. A comma list stays whole, since the kernel does not split it either.
    tsc_options = [value_of(word) for word in relevant if key_of(word) == "tsc"]
    return BootArgs(relevant, source, tsc_options, vdso_off)


def has_switch(args: BootArgs, key: str) -> bool:
    return any(key_of(word) == key for word in args.words)


def tsc_disabled_by(args: BootArgs) -> Optional[str]:
    if "unstable" in args.tsc_options:
        return "tsc=unstable"
    return "notsc" if has_switch(args, "notsc") else None


def kvmclock_disabled_by(args: BootArgs) -> Optional[str]:
    return next((key for key in ("no-kvmclock", "no-kvmclock-vsyscall") if has_switch(args, key)), None)


def watchdog_disabled_by(args: BootArgs) -> Optional[str]:
    return next((f"tsc={option}" for option in ("reliable", "nowatchdog") if option in args.tsc_options), None)
