"""The clock calls that are measured, made in the same way as programs make them."""

from typing import Optional

from .libc import NUMBERS, Libc, architecture

CLOCK_IDS = {
    "CLOCK_REALTIME": 0,
    "CLOCK_MONOTONIC": 1,
    "CLOCK_PROCESS_CPUTIME_ID": 2,
    "CLOCK_THREAD_CPUTIME_ID": 3,
    "CLOCK_MONOTONIC_RAW": 4,
    "CLOCK_REALTIME_COARSE": 5,
    "CLOCK_MONOTONIC_COARSE": 6,
    "CLOCK_BOOTTIME": 7,
    "CLOCK_REALTIME_ALARM": 8,
    "CLOCK_BOOTTIME_ALARM": 9,
    "CLOCK_TAI": 11,
}
CALL_NAMES = ["gettimeofday", "time", "getcpu", *CLOCK_IDS]
CLOCK_SYSCALLS = ["clock_gettime", "gettimeofday", "time", "getcpu"]


class Call:
    """One libc function with its arguments, and the system call that does the same."""

    def __init__(self, libc: Libc, name: str) -> None:
        self.libc = libc
        self.name = name
        self.output = libc.buffer(16)
        self.syscall = "clock_gettime" if name in CLOCK_IDS else name
        self.number: Optional[int] = NUMBERS[architecture()].get(self.syscall)  # some architectures have no time()

        function = self.syscall
        if name in CLOCK_IDS:
            self.arguments = [CLOCK_IDS[name], self.output.address]
        else:
            self.arguments = [0 if name == "time" else self.output.address, 0]
        self._libc_arguments = self.arguments[:1] if name == "time" else self.arguments
        if name == "getcpu" and not libc.has("getcpu"):  # musl, and glibc before 2.29
            function = "sched_getcpu"
            self._libc_arguments = []
        self.address = libc.address(function)
        self._function = libc.function(function)

    def make(self) -> bool:
        """Makes the call through libc, and returns whether it succeeded."""
        return self._function(*self._libc_arguments) >= 0

    def make_raw(self) -> bool:
        """Makes the system call directly, bypassing the vDSO, and returns whether it succeeded."""
        if self.number is None:
            return False
        try:
            self.libc.syscall(self.syscall, *self.arguments)
        except OSError:
            return False
        return True
