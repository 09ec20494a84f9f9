"""What the readers return. None always means "could not be learned"."""

from typing import Dict, List, NamedTuple, Optional


class Vdso(NamedTuple):
    mapped: Optional[bool]
    symbols: Optional[List[str]]
    method: str  # seccomp, timing or none
    paths: Dict[str, Optional[str]]  # by call: vdso, syscall or unsupported


class ClockProbe(NamedTuple):
    """What only a running host can tell."""

    vdso: Vdso
    read_ns: Optional[float]  # CLOCK_MONOTONIC through libc
    syscall_ns: Optional[float]  # the same as a raw system call
    native_error: Optional[str]  # why nothing could be timed
    proof_error: Optional[str]  # why seccomp could not prove the paths
