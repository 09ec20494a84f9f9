"""Reads the kernel arguments that affect timekeeping."""

import re
from typing import Optional, Sequence

from .._root import Root
from .cmdline import key_of, split_at_init, split_words, value_of, with_plain_value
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
_TIME_KEYS = (*KEYS, "tsc-early-khz")  # tsc-early-khz is read, and never edited
_CLOCKSOURCE_PARAMETERS = (
    "clocksource.arm-arch-timer.evtstrm",
    "clocksource.max-cswd-read-retries",
    "clocksource.verify-n-cpus",
)


def read_boot_args(root: Root) -> Optional[BootArgs]:
    text = root.text("proc/cmdline")
    return None if text is None else parse_boot_args(split_words(text))


def parse_boot_args(words: Sequence[str]) -> BootArgs:
    kernel_words, __ = split_at_init(words)
    relevant = [with_plain_value(word) for word in kernel_words if _affects_time(word)]
    source = None
    vdso_word = None
    for word in relevant:
        key = key_of(word)
        value = value_of(word)
        if key == "clocksource" and "=" in word:
            source = value or None
        elif key == "clock" and "=" in word:
            source = "acpi_pm" if value == "pmtmr" else (value or None)
        elif key == "vdso" and "=" in word:
            vdso_word = None if _is_nonzero(value) else word
    # Repeated tsc= add up. A comma list stays whole, since the kernel does not split it either.
    tsc_options = [value_of(word) for word in relevant if key_of(word) == "tsc"]
    return BootArgs(relevant, source, tsc_options, vdso_word is not None, vdso_word)


def _affects_time(word: str) -> bool:
    key = key_of(word)
    return key in _TIME_KEYS or key in _CLOCKSOURCE_PARAMETERS or word == "acpi=off"


def _is_nonzero(value: str) -> bool:
    """Returns whether simple_strtoul reads a number other than 0. A leading 0x means hexadecimal, and 0 octal."""
    return re.match(r"[1-9]|0+[1-7]|0[xX]0*[1-9a-fA-F]", value) is not None


def has_switch(args: BootArgs, key: str) -> bool:
    """Returns whether an argument has this key, with or without a value."""
    return any(key_of(word) == key for word in args.words)


def tsc_disabled_by(args: BootArgs) -> Optional[str]:
    if "unstable" in args.tsc_options:
        return "tsc=unstable"
    return "notsc" if has_switch(args, "notsc") else None


def kvmclock_disabled_by(args: BootArgs) -> Optional[str]:
    return next((key for key in ("no-kvmclock", "no-kvmclock-vsyscall") if has_switch(args, key)), None)


def watchdog_disabled_by(args: BootArgs) -> Optional[str]:
    return next((f"tsc={option}" for option in ("reliable", "nowatchdog") if option in args.tsc_options), None)
