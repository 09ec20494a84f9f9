"""Writes a plan's files all or none, and never over what another program has written since they were read."""

import contextlib
import os
from typing import Callable, Dict, Iterator, List, Optional, Sequence, TypeVar

from .._codes import Code
from .._errors import TimekeepingError
from .._root import Root
from .._storage.atomic import make_directories, remove_durably, write_atomically
from .._storage.scratch import DISK_FULL
from .files import Files, encode, read_exactly
from .history import MODE, RECORD
from .packages import PackageManagerBusy, package_manager_idle
from .quoting import reworded

ATTEMPTS = 5
AttemptResult = TypeVar("AttemptResult")


class StalePlan(Exception):
    """A file has changed since the plan read it. The message is the file's name."""


class Transaction:
    """Tracks the writes of all attempts at one change, so that they can be rolled back.

    Each attempt starts from the files that the previous one wrote, as a new run does after a kill.
    """

    def __init__(self, root: Root) -> None:
        self._root = root
        self._original_texts: Dict[str, Optional[str]] = {}
        self._new_directories: List[str] = []
        self._rollback_actions: List[Callable[[], object]] = []
        self._can_roll_back = True
        self.begin()

    def begin(self) -> None:
        """Starts an attempt, which must read through `self.files`."""
        self.files = Files(self._root)
        self._written: Dict[str, Optional[str]] = {}  # by path
        self._is_delegated_to_tool = False

    @property
    def has_written(self) -> bool:
        """Returns whether any attempt has begun to write, so that a rollback has a file or an action to handle."""
        return bool(self._original_texts or self._rollback_actions)

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        """Waits until no package manager runs, and checks that the files that the plan read are unchanged."""
        with package_manager_idle(self._root):
            self.check_unchanged()
            yield

    def check_unchanged(self) -> None:
        """Raises StalePlan if a file is not as this attempt read or wrote it, or if a new file has appeared."""
        if self._is_delegated_to_tool:
            return
        for name in {**self.files.found, **self._original_texts}.keys() - {RECORD, *self.files.unmounted}:
            self._compare(name)
        for name in self.files.appeared():
            if self._root.path(name) not in self._written:
                raise self._changed_by_another(name)

    def protect(self, name: str) -> str:
        """Saves the file's text for a rollback, makes its directory, and returns its path."""
        if name not in self._original_texts:
            self._original_texts[name] = read_exactly(self._root, name)
        path = self._root.path(name)
        self._make_directory(os.path.dirname(path))
        return path

    def write(self, name: str, text: Optional[str]) -> None:
        """Writes a file, or with None deletes it. Raises StalePlan if another program has changed it."""
        self._compare(name)
        path = self.protect(name)
        try:
            _put(path, text)
        except OSError:
            text = read_exactly(self._root, name)  # it may have failed before the rename or after it
            raise
        finally:
            self._written[path] = text

    def after_roll_back(self, action: Callable[[], object]) -> None:
        """Registers an action that a rollback runs once it has restored the boot files."""
        self._rollback_actions.append(action)

    def delegate_to_tool(self, put_back: Callable[[], object]) -> None:
        """Stops checking for changes by other programs, because a tool writes the boot files from here on.

        A rollback calls `put_back` to undo the tool's work.
        """
        self._is_delegated_to_tool = True
        self.after_roll_back(put_back)

    def abort(self, error: Exception) -> Exception:
        """Puts every file back if that is safe, and returns the error to raise."""
        if not self.has_written:
            return error
        if not self._can_roll_back or isinstance(error, PackageManagerBusy):
            return reworded(
                error,
                f"{error}\nAnother program has used the boot files since this task began to write, so the task's own "
                "changes were not put back. They are on record: run the task again, or use `revert: true`.",
                error.code if isinstance(error, TimekeepingError) else Code.WRITE_FAILED,
            )
        try:
            self._roll_back()
        except (OSError, TimekeepingError) as second:
            return reworded(
                error,
                f"The edit failed ({error}), and so did putting the files back ({second}). Each file is whole. "
                "Remove the cause, then run the task again or use `revert: true`.",
                Code.ROLLBACK_FAILED,
            )
        if isinstance(error, OSError):
            code = Code.NO_SPACE if error.errno in DISK_FULL else Code.WRITE_FAILED
            return TimekeepingError(f"A write failed: {error}. Every file was put back.", code)
        if isinstance(error, TimekeepingError):
            error.args = (f"{error} Every file was put back.",)
        return error

    def _compare(self, name: str) -> None:
        """Raises StalePlan unless the file is as this attempt last wrote it, or else as it first read it."""
        path = self._root.path(name)
        expected = self._written[path] if path in self._written else self.files.original(name)
        if read_exactly(self._root, name) != expected:
            raise self._changed_by_another(name)

    def _changed_by_another(self, name: str) -> StalePlan:
        """Returns the error for a file that another program changed. Forbids a rollback if we have written."""
        # The other program may have copied our words, as a kernel's hook does from the defaults. Only an undo from the
        # record removes such copies.
        has_written_boot_files = any(each != RECORD for each in self._original_texts)
        if has_written_boot_files:
            self._can_roll_back = False
        return StalePlan(name)

    def _make_directory(self, directory: str) -> None:
        """Makes a directory and its parents, and notes each new one so that a rollback removes it."""
        if not os.path.isdir(directory):
            self._make_directory(os.path.dirname(directory))
            make_directories(directory)
            self._new_directories.append(directory)

    def _roll_back(self) -> None:
        """Restores the files in the order of writing, which keeps their relative ages.

        The record comes last, so that an undo is still possible if the rollback fails.
        """
        self._restore([name for name in self._original_texts if name != RECORD])
        for action in self._rollback_actions:
            action()
        self._restore([name for name in self._original_texts if name == RECORD])
        for directory in reversed(self._new_directories):
            with contextlib.suppress(OSError):
                os.rmdir(directory)

    def _restore(self, names: Sequence[str]) -> None:
        for name in names:
            if read_exactly(self._root, name) != self._original_texts[name]:
                _put(self._root.path(name), self._original_texts[name], MODE if name == RECORD else 0o644)


def all_or_nothing(root: Root, attempt: Callable[[Transaction], AttemptResult]) -> AttemptResult:
    """Calls `attempt`, which plans and writes, and returns its result.

    If another program changes a file meanwhile, `attempt` is called again, up to ATTEMPTS times in all. If it fails,
    `Transaction.abort` puts the files back where that is safe.
    """
    transaction = Transaction(root)
    changed_file = ""
    for __ in range(ATTEMPTS):
        try:
            return _attempt_once(transaction, attempt)
        except StalePlan as stale:
            changed_file = str(stale)
        except Exception as error:
            raise transaction.abort(error) from None
        transaction.begin()
    raise transaction.abort(
        TimekeepingError(
            f"The boot files changed during each of {ATTEMPTS} attempts, the last time /{changed_file}. "
            "Wait for the program that writes them to end, then try again.",
            Code.BUSY,
        )
    )


def _attempt_once(transaction: Transaction, attempt: Callable[[Transaction], AttemptResult]) -> AttemptResult:
    try:
        return attempt(transaction)
    except PackageManagerBusy:
        raise
    except (TimekeepingError, OSError):
        # A package upgrade may have caused the failure, as with a half-written menu. Wait for it, and check again.
        with transaction.exclusive():
            raise


def _put(path: str, text: Optional[str], mode: int = 0o644) -> None:
    if text is None:
        remove_durably(path)
    else:
        write_atomically(path, encode(text), mode)
