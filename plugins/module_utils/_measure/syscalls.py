"""The architecture of this process, and its system call numbers."""

import os
import sys

from .bindings import Unmeasurable

# Some architectures have no time(), so it comes last.
_NAMES = ("clock_gettime", "gettimeofday", "getcpu", "prctl", "memfd_create", "adjtimex", "time")
_GENERIC = dict(zip(_NAMES, (113, 169, 168, 167, 279, 171)))
NUMBERS = {
    "aarch64": _GENERIC,
    "ppc64le": dict(zip(_NAMES, (246, 78, 302, 171, 360, 124, 13))),
    "riscv64": _GENERIC,
    "s390x": dict(zip(_NAMES, (260, 78, 311, 172, 350, 124))),
    "x86_64": dict(zip(_NAMES, (228, 96, 309, 157, 319, 159, 201))),
}


def is_64_bit() -> bool:
    return sys.maxsize > 2**32


def architecture() -> str:
    machine = os.uname().machine
    if machine not in NUMBERS:
        raise Unmeasurable(f"Clock reads cannot be measured on {machine}, only on {', '.join(NUMBERS)}.")
    if not is_64_bit():
        raise Unmeasurable(
            f"This is a 32-bit Python on {machine}. Set ansible_python_interpreter to a 64-bit one to measure."
        )
    return machine
