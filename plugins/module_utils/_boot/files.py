"""Edits to a host's files, kept in memory until a transaction writes them."""

import os
from typing import Dict, List, NamedTuple, Optional, Set, Tuple

from .._codes import Code
from .._errors import Refusal, TimekeepingError
from .._root import MAX_TEXT_BYTES, Root


def decode(content: bytes) -> str:
    """Decodes any bytes as text, in such a way that `encode` returns the same bytes."""
    return content.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def as_valid_text(text: str) -> str:
    """Returns text from `decode` with a replacement character for the bytes that are not UTF-8."""
    return encode(text).decode("utf-8", "replace")


class StagedChange(NamedTuple):
    name: str
    before: Optional[str]  # None: no such file
    after: Optional[str]


class Files:
    """A root's files as they will be once the staged edits are written."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self.found: Dict[str, Optional[str]] = {}  # each file as it was first read
        self.unmounted: Set[str] = set()  # those of them that are copies from a partition which is not mounted
        self._listed: Dict[Tuple[str, str], Set[str]] = {}
        self._staged: Dict[str, Optional[str]] = {}

    def read(self, name: str) -> Optional[str]:
        return self._staged[name] if name in self._staged else self.original(name)

    def original(self, name: str) -> Optional[str]:
        """Returns a file's text as it was first read, or None if there was no such file."""
        if name not in self.found:
            self.found[name] = read_exactly(self.root, name)
        return self.found[name]

    def add_unmounted(self, texts: Dict[str, Optional[str]]) -> None:
        """Adds copies of the files on a partition that is not mounted."""
        self.found.update(texts)
        self.unmounted.update(texts)

    def exists(self, name: str) -> bool:
        if name in self.unmounted:
            return self.found[name] is not None
        return self.root.exists(name)

    def names(self, directory: str, suffix: str) -> List[str]:
        """Returns the files that the shell's `directory/*suffix` finds with the staged edits, without directories."""
        pattern = (directory, suffix)
        if pattern not in self._listed:
            self._listed[pattern] = self._list(directory, suffix)
        names = set(self._listed[pattern])
        names.update(name for name in self._staged if os.path.dirname(name) == directory)
        names = {name for name in names if name.endswith(suffix) and not os.path.isdir(self.root.path(name))}
        return sorted((name for name in names if self.read(name) is not None), key=encode)

    def appeared(self) -> List[str]:
        """Returns the files that `names` would find now, and did not at first."""
        return sorted(name for pattern, first in self._listed.items() for name in self._list(*pattern) - first)

    def _list(self, directory: str, suffix: str) -> Set[str]:
        visible = (name for name in self.root.names(directory) if not name.startswith("."))
        return {f"{directory}/{name}" for name in visible if name.endswith(suffix)}

    def stage(self, name: str, text: Optional[str]) -> None:
        """Sets the text that a file is to get. None deletes the file."""
        self._staged[name] = text

    def changes(self) -> List[StagedChange]:
        """Returns the staged edits that change a file, in the order in which they were first staged."""
        staged = (StagedChange(name, self.original(name), text) for name, text in self._staged.items())
        return [change for change in staged if change.before != change.after]


def read_exactly(root: Root, name: str) -> Optional[str]:
    """Returns a file's text with every byte kept, or None if it is missing. Refuses a binary or huge file."""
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
        raise Refusal(f"/{name} cannot be read: {error.strerror}. Fix it first.", Code.UNREADABLE_FILE) from None
    if len(content) > MAX_TEXT_BYTES or b"\0" in content:
        raise Refusal(f"/{name} is too large, or is not text. Fix it first.", Code.UNREADABLE_FILE)
    return decode(content)


def needs_root(action: str) -> TimekeepingError:
    return TimekeepingError(f"Only root can {action}. Run the task with `become: true`.", Code.NEEDS_ROOT)


def check_writable(root: Root, name: str, size: int) -> None:
    """Raises if a write of `size` bytes to the file is certain to fail."""
    path = root.path(name)
    if path == root.path(os.devnull):
        raise Refusal(f"/{name} is a link to {os.devnull}. Remove the link first.", Code.READ_ONLY)
    directory = os.path.dirname(path)
    while not os.path.exists(directory):
        directory = os.path.dirname(directory)
    disk = os.statvfs(directory)
    if disk.f_flag & os.ST_RDONLY:
        raise Refusal(f"{path} is on a read-only file system. Remount it read-write first.", Code.READ_ONLY)
    privileged = os.geteuid() == 0
    must_be_writable = [directory]
    if privileged and os.path.exists(path):
        must_be_writable.append(path)
    for needed in must_be_writable:
        if not os.access(needed, os.W_OK):
            if not privileged:
                raise needs_root(f"write {path}")
            raise Refusal(f"{needed} is immutable. Find out who locked it, then `chattr -i` it.", Code.READ_ONLY)
    free = (disk.f_bfree if privileged else disk.f_bavail) * disk.f_frsize
    reports_its_size = disk.f_blocks != 0
    if size and reports_its_size and free < size:
        raise Refusal(f"The file system of {path} is full. Free some space, such as an old kernel's.", Code.NO_SPACE)
