"""Edits to a host's files, kept in memory until they are written all or none."""

import contextlib
import errno
import os
from typing import Dict, Iterator, List, NamedTuple, Optional

from .._errors import Refusal, TimekeepingError
from .._root import MAX_TEXT_BYTES, Root
from .._storage.atomic import remove_durably, write_atomically


def decode(content: bytes) -> str:
    """Any bytes come back from `encode` as they were."""
    return content.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def printable(text: str) -> str:
    return encode(text).decode("utf-8", "replace")


class FileChange(NamedTuple):
    name: str
    before: Optional[str]  # None: no such file
    after: Optional[str]


class Files:
    """A root's files as they will be once the staged edits are written."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self._found: Dict[str, Optional[str]] = {}
        self._staged: Dict[str, Optional[str]] = {}

    def read(self, name: str) -> Optional[str]:
        return self._staged[name] if name in self._staged else self.original(name)

    def original(self, name: str) -> Optional[str]:
        if name not in self._found:
            self._found[name] = read_exactly(self.root, name)
        return self._found[name]

    def names(self, directory: str, suffix: str) -> List[str]:
        """What the shell's `directory/*suffix` finds, directories aside."""
        names = {f"{directory}/{name}" for name in self.root.names(directory) if not name.startswith(".")}
        names.update(name for name in self._staged if os.path.dirname(name) == directory)
        names = {name for name in names if name.endswith(suffix) and not os.path.isdir(self.root.path(name))}
        return sorted((name for name in names if self.read(name) is not None), key=encode)

    def stage(self, name: str, text: Optional[str]) -> None:
        self._staged[name] = text

    def changes(self) -> List[FileChange]:
        """In the order in which they were first staged."""
        staged = (FileChange(name, self.original(name), text) for name, text in self._staged.items())
        return [change for change in staged if change.before != change.after]


def read_exactly(root: Root, name: str) -> Optional[str]:
    if root.path(name) == root.path(os.devnull):  # how a drop-in is masked
        return ""
    try:
        with root.open(name) as file:
            content = file.read(MAX_TEXT_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:
        raise needs_root(f"read {root.path(name)}") from None
    except OSError as error:
        raise Refusal(f"/{name} cannot be read: {error.strerror}. Repair it first.", "unreadable_file") from None
    if len(content) > MAX_TEXT_BYTES or b"\0" in content:
        raise Refusal(f"/{name} is not a text file of a likely size. Repair it first.", "unreadable_file")
    return decode(content)


def needs_root(action: str) -> TimekeepingError:
    return TimekeepingError(f"Only root can {action}. Run the task with `become: true`.", "needs_root")


def check_writable(root: Root, name: str, size: int) -> None:
    """Refuse a write that is bound to fail."""
    path = root.path(name)
    if path == root.path(os.devnull):
        raise Refusal(f"/{name} is a link to {os.devnull}. Remove the link first.", "read_only")
    directory = os.path.dirname(path)
    while not os.path.exists(directory):
        directory = os.path.dirname(directory)
    disk = os.statvfs(directory)
    if disk.f_flag & os.ST_RDONLY:
        raise Refusal(f"{path} is on a read-only file system. Remount it read-write first.", "read_only")
    privileged = os.geteuid() == 0
    for needed in (directory, path) if privileged and os.path.exists(path) else (directory,):
        if not os.access(needed, os.W_OK):
            if not privileged:
                raise needs_root(f"write {path}")
            raise Refusal(f"{needed} is immutable. Find out who locked it, then `chattr -i` it.", "read_only")
    free = (disk.f_bfree if privileged else disk.f_bavail) * disk.f_frsize
    if size and disk.f_blocks and free < size:
        raise Refusal(f"The file system of {path} is full. Free some space, such as an old kernel's.", "no_space")


class Transaction:
    def __init__(self, root: Root) -> None:
        self._root = root
        self._originals: Dict[str, Optional[str]] = {}
        self._new_directories: List[str] = []

    def protect(self, name: str) -> str:
        """Note how to put `name` back, make its directory, and return its path."""
        if name not in self._originals:
            self._originals[name] = read_exactly(self._root, name)
        path = self._root.path(name)
        self._make_directory(os.path.dirname(path))
        return path

    def write(self, name: str, text: Optional[str]) -> None:
        _put(self.protect(name), text)

    def _make_directory(self, directory: str) -> None:
        if not os.path.isdir(directory):
            self._make_directory(os.path.dirname(directory))
            os.mkdir(directory, 0o755)
            self._new_directories.append(directory)

    def roll_back(self, record: str) -> None:
        """In the order of writing, which keeps the files' relative ages, but the record last: it covers a failure."""
        for name in sorted(self._originals, key=lambda name: name == record):
            if read_exactly(self._root, name) != self._originals[name]:
                _put(self._root.path(name), self._originals[name])
        for directory in reversed(self._new_directories):
            with contextlib.suppress(OSError):
                os.rmdir(directory)


def _put(path: str, text: Optional[str]) -> None:
    if text is None:
        remove_durably(path)
    else:
        write_atomically(path, encode(text))


@contextlib.contextmanager
def all_or_nothing(root: Root, record: str) -> Iterator[Transaction]:
    transaction = Transaction(root)
    try:
        yield transaction
    except Exception as error:
        try:
            transaction.roll_back(record)
        except OSError as second:
            raise TimekeepingError(
                f"The edit failed ({error}), and so did putting the files back ({second}). Each file is whole. "
                "Remove the cause, then run the task again or use `revert: true`.",
                "rollback_failed",
            ) from None
        if isinstance(error, OSError):
            code = "no_space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "write_failed"
            raise TimekeepingError(f"A write failed: {error}. Every file was put back.", code) from None
        raise
