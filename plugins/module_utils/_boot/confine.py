"""Keeps a child process from changing the machine. All of this runs in the child, between fork and exec."""

import contextlib
import ctypes
import os
import re
import struct

NOBODY = 65534

_CLONE_NEWNS = 0x20000
_CLONE_NEWUTS = 0x4000000
_CLONE_NEWIPC = 0x8000000
_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000
_MS_RDONLY = 1
_MS_REMOUNT = 0x20
_MS_BIND = 0x1000
_MS_REC = 0x4000
_MS_PRIVATE = 0x40000
_MS_KEPT = os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC  # mount(2) has the same values; a user namespace must keep them
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x20080522
# These system calls have the same numbers on every architecture.
_LANDLOCK_CREATE_RULESET = 444
_LANDLOCK_ADD_RULE = 445
_LANDLOCK_RESTRICT_SELF = 446
_LANDLOCK_WRITE_FILE = 1 << 1
_LANDLOCK_REMOVE_AND_MAKE = 0x1FF0
_LANDLOCK_TRUNCATE = 1 << 14


def confine() -> None:
    """Confines this process with a read-only mount namespace, Landlock, or both.

    Raises OSError if the machine has neither.
    """
    libc = ctypes.CDLL(None, use_errno=True)
    _check(libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    confined = False
    for confinement in (read_only_namespace, landlock):
        with contextlib.suppress(OSError):
            confinement(libc)
            confined = True
    if not confined:
        raise OSError("neither Landlock nor a mount namespace is available")
    _drop_privileges(libc)


def read_only_namespace(libc: ctypes.CDLL) -> None:
    """Moves this process into new namespaces, with every mount read-only. Raises OSError if that fails."""
    own_user = 0 if os.geteuid() == 0 else _CLONE_NEWUSER
    _check(libc.unshare(_CLONE_NEWNS | _CLONE_NEWNET | _CLONE_NEWIPC | _CLONE_NEWUTS | own_user))
    _check(libc.mount(None, b"/", None, ctypes.c_ulong(_MS_REC | _MS_PRIVATE), None))
    with open("/proc/self/mountinfo", "rb") as mounts:
        escaped = [line.split(b" ")[4] for line in mounts]
    points = [re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code.group(1), 8)]), point) for point in escaped]
    for point in points:
        try:
            flags = os.statvfs(point).f_flag
        except (FileNotFoundError, PermissionError):
            continue  # the child cannot reach this mount either
        remount = ctypes.c_ulong(_MS_REMOUNT | _MS_BIND | _MS_RDONLY | flags & _MS_KEPT)
        libc.mount(None, point, None, remount, None)  # fails for a mount that another hides; the next loop decides
    for point in points:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if not os.statvfs(point).f_flag & os.ST_RDONLY:
                raise OSError(f"{point!r} stays writable")


def landlock(libc: ctypes.CDLL) -> None:
    """Forbids writes to all files but /dev/null. Where the kernel can, also forbids TCP and outgoing signals."""

    def call(*arguments: object) -> int:
        return _check(libc.syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)))

    abi = call(_LANDLOCK_CREATE_RULESET, None, 0, 1)  # flag 1 asks only for Landlock's version
    writing = _LANDLOCK_WRITE_FILE | (_LANDLOCK_TRUNCATE if abi >= 3 else 0)
    tcp = 3 if abi >= 4 else 0
    signals_and_abstract_sockets = 3 if abi >= 6 else 0
    denied = struct.pack("=QQQ", writing | _LANDLOCK_REMOVE_AND_MAKE, tcp, signals_and_abstract_sockets)
    ruleset = call(_LANDLOCK_CREATE_RULESET, denied, len(denied), 0)
    call(_LANDLOCK_ADD_RULE, ruleset, 1, struct.pack("=Qi", writing, os.open(os.devnull, os.O_PATH)), 0)
    call(_LANDLOCK_RESTRICT_SELF, ruleset, 0)


def _drop_privileges(libc: ctypes.CDLL) -> None:
    """Becomes the user nobody if possible, and drops all capabilities.

    Neither the namespace nor Landlock stops root from setting the clock, or from asking a daemon to act.
    """
    if os.geteuid() == 0:
        with contextlib.suppress(OSError):  # a rootless container may map no other user
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
    header = ctypes.create_string_buffer(struct.pack("=Ii", _CAPABILITY_VERSION_3, 0))
    _check(libc.capset(header, bytes(24)))  # six empty 32-bit masks of capabilities


def _check(result: int) -> int:
    """Returns the result of a libc call, or raises OSError if the call failed."""
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
