"""Writes and removes the files and links that belong to us alone, on a running host or in an image."""

import os
from typing import Dict, Iterable, List, NamedTuple

from .._codes import Code
from .._errors import Refusal, TimekeepingError
from .._root import Root
from .atomic import make_directories, remove_durably, sync_directory, write_atomically


class ManagedFile(NamedTuple):
    name: str
    text: str  # of a link, its target; empty: no such file
    is_link: bool = False
    mode: int = 0o644


class FileChange(NamedTuple):
    file: ManagedFile
    before: str

    def diff(self) -> Dict[str, str]:
        header = f"/{self.file.name}"
        return {"before_header": header, "after_header": header, "before": self.before, "after": self.file.text}


def changes_to(root: Root, files: Iterable[ManagedFile]) -> List[FileChange]:
    """Returns a change for each file that is not as wanted. Raises if a change's directory is not writable."""
    changes = [FileChange(file, _current_text(root, file)) for file in files]
    changes = [change for change in changes if change.before != change.file.text]
    for change in changes:
        require_writable(os.path.dirname(entry(root, change.file.name)))
    return changes


def removal_of(files: Iterable[ManagedFile]) -> List[ManagedFile]:
    """Returns the files marked for removal, in reverse order."""
    return [file._replace(text="") for file in reversed(list(files))]


def apply_change(root: Root, change: FileChange) -> None:
    file = change.file
    path = entry(root, change.file.name)
    if not file.text:
        remove_durably(path)
        return
    make_directories(os.path.dirname(path))
    if file.is_link:
        remove_durably(path)
        os.symlink(file.text, path)
        sync_directory(os.path.dirname(path))
    else:
        write_atomically(path, file.text.encode("utf-8"), file.mode)


def entry(root: Root, name: str) -> str:
    """Returns the path of `name` without following a link in its last part, which `root.path` would follow."""
    return os.path.join(root.path(os.path.dirname(name)), os.path.basename(name))


def require_writable(directory: str) -> None:
    """Raises unless the directory is writable, or can be made if it does not exist yet."""
    while not os.path.exists(directory):
        directory = os.path.dirname(directory)
    if os.statvfs(directory).f_flag & os.ST_RDONLY:
        raise Refusal(
            f"{directory} is read-only. Remount it, or make the change when the image is built.", Code.READ_ONLY
        )
    if not os.access(directory, os.W_OK):
        raise TimekeepingError(
            f"Writing to {directory} needs root. Run with sudo, or with become (-b).", Code.NEEDS_ROOT
        )


def _current_text(root: Root, file: ManagedFile) -> str:
    """Returns the file's current text or the link's target, or "" if there is none."""
    if file.is_link:
        path = entry(root, file.name)
        return os.readlink(path) if os.path.islink(path) else ""
    text = root.text(file.name)
    return "" if text is None else text + "\n"
