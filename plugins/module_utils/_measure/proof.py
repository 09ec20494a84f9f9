"""Proves which calls enter the kernel: a child traps the clock system calls with seccomp, and makes each call.

It counts signals and not errors, since musl reports success for a gettimeofday that the kernel refused.
"""

import json
import os
import signal
import struct
from typing import Dict, List, Sequence

from .bindings import Unmeasurable
from .calls import CLOCK_SYSCALLS, Call
from .child import Child
from .libc import NUMBERS, Libc, architecture

PR_SET_SECCOMP = 22
SECCOMP_MODE_FILTER = 2
PR_SET_NO_NEW_PRIVS = 38
BPF_LOAD_WORD = 0x20
BPF_JUMP_IF_EQUAL = 0x15
BPF_RETURN = 0x06
SECCOMP_RET_TRAP = 0x00030000
SECCOMP_RET_ALLOW = 0x7FFF0000
TIMEOUT_S = 10  # it takes milliseconds; this allows for a host that is out of CPU

_INSTRUCTION = struct.Struct("HBBI")  # code, jump if true, jump if false, operand
_PROGRAM = struct.Struct("HP")  # length, address


def prove_paths(libc: Libc, calls: Sequence[Call]) -> Dict[str, str]:
    """Returns `vdso` or `syscall` for each call. Raises Unmeasurable where seccomp cannot tell."""
    control = Call(libc, "CLOCK_MONOTONIC")

    def answer(pipe: int) -> None:
        try:
            reply: object = _trap_calls(libc, calls, control)
        except OSError as error:
            reply = f"The kernel refused a seccomp filter: {error.strerror}."
        except Unmeasurable as error:
            reply = str(error)
        os.write(pipe, json.dumps(reply).encode())

    try:
        child = Child(libc, answer)
    except OSError as error:
        raise Unmeasurable(f"No process could be started for the seccomp proof: {error.strerror}.") from error
    try:
        message = child.receive(TIMEOUT_S)
    finally:
        child.end()
    if message is None:
        raise Unmeasurable(f"The seccomp proof did not finish in {TIMEOUT_S} seconds.")
    if not message:
        raise Unmeasurable("The process of the seccomp proof died, probably killed by a sandbox.")
    reply = json.loads(message.decode())
    if not isinstance(reply, dict):
        raise Unmeasurable(reply)
    return reply


def _trap_calls(libc: Libc, calls: Sequence[Call], control: Call) -> Dict[str, str]:
    """Returns `vdso` or `syscall` for each call. `control` is made as a raw system call, to prove that the filter
    works.

    This runs in the child. Once the filter is on, no other code may read a clock or import a module.
    """
    traps: List[int] = []
    signal.signal(signal.SIGSYS, lambda number, __: traps.append(number))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGSYS])
    _install_filter(libc)

    def trapped() -> bool:
        signal.pthread_sigmask(signal.SIG_BLOCK, [])  # changes nothing, but makes Python run pending handlers
        seen = bool(traps)
        traps.clear()
        return seen

    control.make_raw()
    if not trapped():
        raise Unmeasurable("A seccomp filter was accepted, but did not trap a real system call.")
    paths = {}
    for call in calls:
        call.make()
        paths[call.name] = "syscall" if trapped() else "vdso"
    return paths


def _install_filter(libc: Libc) -> None:
    """Installs a seccomp filter that raises SIGSYS for each clock system call."""
    numbers = [number for name, number in NUMBERS[architecture()].items() if name in CLOCK_SYSCALLS]
    instructions = [
        (BPF_LOAD_WORD, 0, 0, 0),  # the system call's number
        *[(BPF_JUMP_IF_EQUAL, len(numbers) - index, 0, number) for index, number in enumerate(numbers)],
        (BPF_RETURN, 0, 0, SECCOMP_RET_ALLOW),
        (BPF_RETURN, 0, 0, SECCOMP_RET_TRAP),
    ]
    program = libc.buffer(_PROGRAM.size + len(instructions) * _INSTRUCTION.size)
    program.memory.write(_PROGRAM.pack(len(instructions), program.address + _PROGRAM.size))
    for instruction in instructions:
        program.memory.write(_INSTRUCTION.pack(*instruction))
    libc.syscall("prctl", PR_SET_NO_NEW_PRIVS, 1)
    libc.syscall("prctl", PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program.address)
