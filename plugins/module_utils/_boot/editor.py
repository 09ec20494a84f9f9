"""Changes a host's kernel arguments, or undoes changes: plan in memory, record, write, run the tool, read back."""

import contextlib
import os
from typing import AbstractSet, Callable, Iterator, List, NamedTuple, Optional, Sequence

from .._errors import Refusal, TimekeepingError
from .._host.cmdline import split_words
from .._host.container import detect_container
from .._root import Root
from .._storage.lock import locked
from . import history, journal, leftovers, protection
from .bootloader import Bootloader, Preview
from .detect import detect
from .files import Files, StagedChange, check_writable, needs_root
from .history import RECORD, Run
from .selection import UndoSelection, split_for_undo
from .system import System
from .transaction import Transaction, all_or_nothing
from .words import NO_EDIT, Edit, check_length, check_word, checked_edit, key, with_keys

_SERVICE_HINT = (
    "To keep a clocksource without editing the boot files, run the role with clocksource_persist_method=service."
)


class Target(NamedTuple):
    root: Root
    live: bool  # the running system, whose generator runs; else an image
    check_mode: bool = False
    allow_sealed: bool = False  # edit although a signature or a TPM covers the result


class Result(NamedTuple):
    changed: bool = False
    bootloader: Optional[str] = None
    before: Optional[List[str]] = None
    after: Optional[List[str]] = None
    reboot_required: bool = False
    regenerate_required: bool = False
    files: Sequence[StagedChange] = ()
    notes: Sequence[str] = ()
    sealed: Optional[str] = None  # the signature or TPM binding that covers the edit, as a sentence


class _Plan(NamedTuple):
    loader: Bootloader
    before: Optional[List[str]]
    preview: Preview
    keys: AbstractSet[str]  # those that the task is about
    changed: bool = False
    started: Optional[List[Run]] = None  # the record while files are written, if that differs from the one on disk
    finished: Optional[List[Run]] = None  # the record afterwards; None if there is nothing to do
    undone: Sequence[Run] = ()


def edit_arguments(target: Target, add: Sequence[str], remove: Sequence[str], run_id: Optional[str] = None) -> Result:
    edit = checked_edit(add, remove)
    if edit == NO_EDIT:
        return _inspect(target, set())
    return _change(target, lambda system: _plan_edit(system, edit, run_id))


def revert_arguments(
    target: Target, keys: Optional[Sequence[str]] = None, last: bool = False, run_id: Optional[str] = None
) -> Result:
    for name in keys or []:
        check_word(name)
    selection = UndoSelection(None if keys is None else {key(name) for name in keys}, last, run_id)
    if run_id is not None:
        with locked(target.root.directory):  # that run may have lost only its connection, and still be at work
            pass
    if split_for_undo(history.load(target.root), selection)[0]:
        return _change(target, lambda system: _plan_undo(system, selection))
    result = _inspect(target, selection.keys or set())
    if run_id is None and result.bootloader is not None:
        leftovers.check_no_block(Files(target.root), selection.keys)
    return result


def _plan_edit(system: System, edit: Edit, run_id: Optional[str]) -> _Plan:
    runs = history.load(system.root)
    run = history.new_run(edit, run_id)
    with _with_next_step(f"The change to make by hand: {edit.by_hand()}.", _SERVICE_HINT):
        loader = detect(system)
        if system.live:
            loader.check_in_use(history.keys_of([*runs, run]))
        before = loader.default_words()
        preview = loader.plan_edit(run, [each.edit for each in runs])
        check_length(before or [], preview.after or [])
    changed = bool(system.files.changes()) or (preview.needs_tool and system.live)
    plan = _Plan(loader, before, preview, edit.touched_keys(), changed)
    if not changed and not any(history.was_killed(each, edit) for each in runs):
        return plan
    started = history.appended(runs, run)
    return plan._replace(started=started, finished=[*started[:-1], started[-1]._replace(finished=True)])


def _plan_undo(system: System, selection: UndoSelection) -> _Plan:
    undone, kept = split_for_undo(history.load(system.root), selection)
    with _with_next_step(f"The edits to undo by hand are in /{RECORD}."):
        loader = detect(system)
    before = loader.default_words()
    preview = loader.plan_undo(undone, kept)
    leftovers.check_blocks(system.files, undone, kept)
    keys = history.keys_of(undone) | set(selection.keys or ())
    return _Plan(loader, before, preview, keys, bool(undone), None, kept, undone)


@contextlib.contextmanager
def _with_next_step(by_hand: str, hint: str = "") -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        parts = [str(refusal), by_hand if refusal.code == "unsupported_bootloader" else "", hint]
        raise Refusal(" ".join(filter(None, parts)), refusal.code) from None


def _inspect(target: Target, keys: AbstractSet[str]) -> Result:
    """For a task with nothing to change: report the current arguments if they can be read, and never refuse."""
    if target.live and detect_container(target.root):
        return Result()
    try:
        loader = detect(System(Files(target.root), target.live))
        words = loader.default_words()
    except (TimekeepingError, OSError):
        return Result()
    return _result(target, _Plan(loader, words, Preview(words), keys))


def _change(target: Target, make_plan: Callable[[System], _Plan]) -> Result:
    _check_access(target)
    interrupted: List[Result] = []  # what the attempt that first wrote something was going to report

    def checked_plan(files: Files) -> _Plan:
        plan = make_plan(System(files, target.live))
        if plan.finished is not None:
            for change in plan.loader.writes():
                check_writable(target.root, change.name, len(change.after or ""))
            check_writable(target.root, RECORD, 1 if plan.finished else 0)
        return plan

    def attempt(transaction: Transaction) -> Result:
        plan = checked_plan(transaction.files)
        is_first = not transaction.has_written
        if is_first:
            interrupted[:] = [_result(target, plan)]
        result = _result(target, _carry_out(target, plan, transaction))
        first = interrupted[0]
        if is_first:
            return result
        notes = _unique([*first.notes, *result.notes])
        return result._replace(changed=first.changed, before=first.before, files=first.files, notes=notes)

    with locked(target.root.directory):
        if target.check_mode:
            return _result(target, checked_plan(Files(target.root)))
        return all_or_nothing(target.root, attempt)


def _check_access(target: Target) -> None:
    if not target.live:
        return
    container = detect_container(target.root)
    if container:
        raise Refusal(
            f"This is a container ({container}), which boots no kernel. Run the task on its host, "
            "or set `root` to edit an image.",
            "in_container",
        )
    if os.geteuid() not in (0, os.stat(target.root.directory).st_uid):
        raise needs_root("edit the boot configuration")


def _carry_out(target: Target, plan: _Plan, transaction: Transaction) -> _Plan:
    if plan.finished is None:
        return plan
    loader, preview = plan.loader, plan.preview
    with transaction.exclusive():
        loader.check_writes(transaction)
        if plan.started is not None:
            history.save(transaction.protect(RECORD), plan.started)
        for change in loader.writes():
            transaction.write(change.name, change.after)
    if target.live:
        transaction.after_roll_back(lambda: journal.flush(target.root, loader.boot_file))
        if preview.needs_tool:
            preview = preview._replace(after=loader.run_tool(transaction, preview))
        preview = preview._replace(notes=[*preview.notes, *journal.flush(target.root, loader.boot_file)])
    transaction.check_unchanged()
    history.save(transaction.protect(RECORD), plan.finished)
    return plan._replace(preview=preview)


def _result(target: Target, plan: _Plan) -> Result:
    loader, preview = plan.loader, plan.preview
    running = target.root.text("proc/cmdline") if target.live else None
    if running is not None and preview.after is not None:
        reboot_required = with_keys(preview.after, plan.keys) != with_keys(split_words(running), plan.keys)
    else:
        reboot_required = target.live and plan.changed
    notes = [*preview.notes, *leftovers.notes(loader.files, plan.undone, preview.after)]
    written = [change.name for change in loader.files.changes()] + [loader.boot_file] * preview.needs_tool
    if plan.changed and written:
        notes += protection.notes(target.root, written)
        notes += journal.notes(target.root, loader.boot_file) if target.live else []
    return Result(
        plan.changed,
        loader.name,
        plan.before,
        preview.after,
        reboot_required,
        preview.needs_tool and not target.live,
        loader.diff(plan.before, preview),
        _unique(notes),
    )


def _unique(notes: Sequence[str]) -> List[str]:
    return list(dict.fromkeys(notes))
