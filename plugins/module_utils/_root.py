"""A host's file tree: the running system, an unpacked sosreport or a mounted image."""

import errno
import os
import stat
from typing import BinaryIO, List, Optional

MAX_LINKS = 40  # the kernel's own limit
MAX_TEXT_BYTES = 16 << 20  # /proc/cpuinfo of 8,192 CPUs fits


class Root:
    """Resolves names as a process chrooted there would, so that no symlink leads out."""

    def __init__(self, directory: str = "/") -> None:
        self.directory = os.path.realpath(directory)

    def path(self, name: str) -> str:
        """Returns where `name` really is on this machine. The file need not exist."""
        if self.directory == "/":
            return os.path.realpath(os.path.join("/", name))
        resolved = [self.directory]  # the path so far, after each of its parts
        pending = name.split("/")
        links = 0
        while pending:
            part = pending.pop(0)
            if part in ("", "."):
                continue
            if part == "..":
                resolved = resolved[:-1] or resolved
                continue
            here = f"{resolved[-1]}/{part}"
            if not os.path.islink(here):
                resolved.append(here)
                continue
            links += 1
            if links > MAX_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), here)
            target = os.readlink(here)
            if target.startswith("/"):
                resolved = resolved[:1]
            pending = target.split("/") + pending
        return resolved[-1]

    def to_read(self, name: str) -> str:
        """Returns a path by which to read `name`.

        On the running host it leaves the symlinks to the kernel, which resolves them far more quickly than `path`.
        """
        return os.path.join("/", name) if self.directory == "/" else self.path(name)

    def exists(self, name: str) -> bool:
        try:
            return os.path.exists(self.to_read(name))
        except OSError:
            return False

    def names(self, directory: str) -> List[str]:
        """Returns the sorted entries of a directory, or an empty list if it cannot be listed."""
        try:
            return sorted(os.listdir(self.to_read(directory)))
        except OSError:
            return []

    def open(self, name: str) -> BinaryIO:
        return open_regular(self.to_read(name))

    def text(self, name: str) -> Optional[str]:
        """Returns a small file's stripped text, or None if it cannot be read.

        The text is not exact, so it must not be written back.
        """
        try:
            with self.open(name) as file:
                # It is read in pieces, since one large read of a sysctl file makes the kernel allocate that much.
                content = bytearray()
                for piece in iter(lambda: file.read(1 << 16), b""):
                    content += piece
                    if len(content) >= MAX_TEXT_BYTES:
                        break
        except OSError:
            return None
        return content.decode("utf-8", "replace").replace("\r\n", "\n").strip("\ufeff\0 \t\n")


def open_regular(path: str) -> BinaryIO:
    """Opens a regular file for reading, and raises OSError for any other kind.

    A FIFO would block for ever, and a device node would read the machine that we run on.
    """
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(errno.EINVAL, "Not a regular file", path)
    return open(path, "rb")
