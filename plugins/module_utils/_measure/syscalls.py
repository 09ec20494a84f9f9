"""The architecture of this process, and its system call numbers."""

import os
import sys

from .bindings import Unmeasurable

_GENERIC = {"clock_gettime": 113, "gettimeofday": 169, "getcpu": 168, "prctl": 167, "memfd_create": 279}
NUMBERS = {
    "aarch64": _GENERIC,
    "ppc64le": {"clock_gettime": 246, "gettimeofday": 78, "time": 13, "getcpu": 302, "prctl": 171, "memfd_create": 360},
    "riscv64": _GENERIC,
    "s390x": {"clock_gettime": 260, "gettimeofday": 78, "getcpu": 311, "prctl": 172, "memfd_create": 350},
    "x86_64": {"clock_gettime": 228, "gettimeofday": 96, "time": 201, "getcpu": 309, "prctl": 157, "memfd_create": 319},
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
