"""A kernel log in a file."""

import codecs
import gzip
import os
import zlib
from typing import IO, Any, Iterator, Optional

from .._errors import TimekeepingError
from .._root import Root, open_regular
from .log_scan import scan_log
from .records import KernelLog

SOS_DMESG = "sos_commands/kernel/dmesg"
BOOT_DMESG = "var/log/dmesg"
_UNREADABLE = (OSError, EOFError, zlib.error)


def read_saved_log(root: Root, kernel_log: Optional[str], release: Optional[str]) -> KernelLog:
    if kernel_log:
        try:
            return _scan_file(_locate(root, kernel_log), kernel_log)
        except _UNREADABLE as error:
            raise TimekeepingError(
                f"Cannot read kernel_log {kernel_log}: {error}. Name a file saved from dmesg, journalctl -k or "
                f"syslog, or leave the option out to use {SOS_DMESG} or {BOOT_DMESG} under root.",
                "bad_kernel_log",
            ) from None
    problem = f"neither {SOS_DMESG} nor {BOOT_DMESG} holds one: name a saved log with kernel_log"
    for name in (SOS_DMESG, BOOT_DMESG):
        try:
            log = _scan_file(root.path(name), name)
        except _UNREADABLE:
            continue
        if name == BOOT_DMESG and release and log.release and log.release != release:
            problem = f"{name} is from a boot of {log.release}, not {release}: name this boot's log with kernel_log"
        elif log.readable:
            return log
    return KernelLog(None, False, False, [], problem=problem)


def _locate(root: Root, name: str) -> str:
    """A name inside the root follows that root's symlinks; any other is a file of this machine."""
    if not os.path.isabs(name):
        return root.path(name) if root.exists(name) else _locate(root, os.path.abspath(name))
    parts = os.path.normpath(name).split("/")
    for length in range(1, len(parts)):
        if os.path.realpath("/".join(parts[:length]) or "/") == root.directory:
            return root.path("/".join(parts[length:]))
    return name


def _scan_file(path: str, source: str) -> KernelLog:
    with open_regular(path) as file:
        log = scan_log(_utf8_chunks(_decompressed(file)), source)
    if log.complete:
        return log
    return log._replace(problem=f"{source} does not reach back to a 'Linux version' line")


def _decompressed(file: IO[bytes]) -> Any:
    rotated = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    return gzip.open(file) if rotated else file


def _utf8_chunks(file: IO[bytes]) -> Iterator[bytes]:
    utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # as PowerShell's > saves it
    file.seek(0)
    chunks = iter(lambda: file.read(1 << 18), b"")
    if utf16:
        return (text.encode("utf-8") for text in codecs.iterdecode(chunks, "utf-16", "replace"))
    return chunks
