"""Changes a host's kernel arguments, or undoes changes: plan in memory, record, write, read back."""

import contextlib
import os
from typing import AbstractSet, Callable, ContextManager, Iterator, List, Mapping, NamedTuple, Optional, Sequence

from .._codes import Code
from .._errors import Refusal, TimekeepingError
from .._host.cmdline import split_words
from .._host.container import detect_container
from .._root import Root
from .._storage.lock import locked
from .._storage.places import RUN_STATE_DIR
from . import former, history, journal, leftovers, seals
from .bootloader import Bootloader, Preview
from .detect import detect
from .files import Files, StagedChange, check_writable, needs_root
from .history import RECORD, EditRun
from .quoting import QuotingRefusal
from .selection import UndoSelection, split_for_undo
from .system import System
from .transaction import Transaction, all_or_nothing
from .words import NO_EDIT, Edit, WordChange, check_length, check_word, checked_edit, key, with_keys, without_keys

_LOCK = f"{RUN_STATE_DIR}/kernel_args.lock"
_SERVICE_HINT = (
    "To keep a clocksource without editing the boot files, run the role with clocksource_persist_method=service."
)


class Target(NamedTuple):
    """The system to edit, and how the edit may be made."""

    root: Root
    live: bool  # the running system; else an image
    check_mode: bool = False
    allow_sealed: bool = False  # edit although a signature or a TPM covers the result


class EditResult(NamedTuple):
    """What an edit or an undo did, or in check mode would do."""

    changed: bool = False
    bootloader: Optional[str] = None
    before: Optional[List[str]] = None
    after: Optional[List[str]] = None
    reboot_required: bool = False
    regenerate_required: bool = False
    files: Sequence[StagedChange] = ()
    notes: Sequence[str] = ()
    sealed: Optional[str] = None  # the signature or TPM binding that covers the edit, as a sentence
    displaced: Sequence[str] = ()  # the arguments that the next kernel would have got, and now does not
    arguments: Mapping[str, WordChange] = {}  # what each of `files` gives the kernel, by its name


class _Plan(NamedTuple):
    loader: Bootloader
    before: Optional[List[str]]
    preview: Preview
    keys: AbstractSet[str]  # those that the task is about
    changed: bool = False
    started_record: Optional[List[EditRun]] = None  # the record during the writes; None leaves the one on disk
    finished_record: Optional[List[EditRun]] = None  # the record afterwards; None if there is nothing to do
    undone: Sequence[EditRun] = ()
    sealed: Optional[str] = None
    displaced: Sequence[str] = ()


def edit_arguments(
    target: Target, add: Sequence[str], remove: Sequence[str], run_id: Optional[str] = None
) -> EditResult:
    """Adds and removes kernel arguments, and records how to undo that. `run_id` names the edit for an undo."""
    edit = checked_edit(add, remove)
    if edit == NO_EDIT:
        return _inspect(target, set())
    return _change(target, lambda system: _plan_edit(system, edit, run_id, target.allow_sealed))


def revert_arguments(
    target: Target, keys: Optional[Sequence[str]] = None, last: bool = False, run_id: Optional[str] = None
) -> EditResult:
    """Undoes the recorded edits. Each of `keys`, `last` and `run_id` that is given narrows the choice."""
    for name in keys or []:
        check_word(name)
    selection = UndoSelection(None if keys is None else {key(name) for name in keys}, last, run_id)
    if run_id is not None and _is_privileged(target.root):
        with _locked(target):  # wait for that run: it may have lost only its connection, and still be at work
            pass
    runs_to_undo, __ = split_for_undo(history.load(target.root), selection)
    if runs_to_undo:
        return _change(target, lambda system: _plan_undo(system, selection, target.allow_sealed))
    result = _inspect(target, selection.keys or set())
    if run_id is None and result.bootloader is not None:
        leftovers.check_no_block(Files(target.root), selection.keys)
    return result


def _plan_edit(system: System, edit: Edit, run_id: Optional[str], allow_sealed: bool) -> _Plan:
    """Stages the edit in `system.files`, and returns its plan. Nothing is written."""
    runs = history.load(system.root)
    run = history.new_run(edit, run_id)
    with _with_next_step(f"The change to make by hand: {edit.by_hand()}.", _SERVICE_HINT):
        loader = detect(system)
        if system.live:
            loader.check_in_use(history.keys_of([*runs, run]))
        before = loader.default_words()
        preview = loader.plan_edit(run)
        check_length(before or [], preview.after or [])
        changed = bool(system.files.changes()) or (preview.needs_tool and system.live)
        plan = _Plan(loader, before, preview, edit.touched_keys(), changed, displaced=run.displaced())
        plan = _checked(plan, allow_sealed)
    if not changed and not any(history.was_killed(each, edit) for each in runs):
        return plan
    started = history.appended(runs, run)
    finished = [*started[:-1], started[-1]._replace(finished=True)]
    return plan._replace(started_record=started, finished_record=finished)


def _plan_undo(system: System, selection: UndoSelection, allow_sealed: bool) -> _Plan:
    """Stages the undo of the selected runs in `system.files`, and returns its plan. Nothing is written."""
    undone, kept = split_for_undo(history.load(system.root), selection)
    with _with_next_step(f"The edits to undo by hand are in /{RECORD}."):
        loader = former.detect_for_undo(system, undone)
    before = loader.default_words()
    preview = former.plan_undo(loader, undone, kept)
    leftovers.check_blocks(system.files, undone, kept)
    keys = history.keys_of(undone) | set(selection.keys or ())
    plan = _Plan(loader, before, preview, keys, changed=bool(undone), finished_record=kept, undone=undone)
    return _checked(plan, allow_sealed)


def _checked(plan: _Plan, allow_sealed: bool) -> _Plan:
    """Returns the plan, with `sealed` set if a signature or a TPM binding covers the edit.

    Refuses a plan that changes more than was asked for, and a sealed one unless `allow_sealed` is set.
    """
    loader = plan.loader
    before = plan.before or []
    after = plan.preview.after or []
    if without_keys(before, plan.keys) != without_keys(after, plan.keys):
        raise QuotingRefusal(
            f"The default entry of /{loader.boot_file} would change in other arguments too. Look for an open quote or "
            "a backslash there.",
            Code.ENTRY_NOT_EDITABLE,
            f"It has {' '.join(before)}, and would get {' '.join(after)}",
        )
    # The files under /etc reach only the next kernel, whose installation needs a new signature or seal anyway.
    written = [change.name for change in loader.files.changes() if not change.name.startswith("etc/")]
    tool_will_write = plan.preview.needs_tool and plan.changed
    if not written and not tool_will_write:
        return plan
    sealed = seals.find(loader.system, written or list(loader.files.found))
    if sealed and not allow_sealed:
        raise Refusal(
            f"{sealed} If you will sign or seal again before the host reboots, set `allow_sealed: true`, or in the "
            "role `clocksource_allow_sealed_boot: true`.",
            Code.SEALED_BOOT,
        )
    return plan._replace(sealed=sealed)


@contextlib.contextmanager
def _with_next_step(by_hand: str, hint: str = "") -> Iterator[None]:
    """Appends `hint` to the message of any refusal, and `by_hand` too if the bootloader is unsupported."""
    try:
        yield
    except Refusal as refusal:
        parts = [str(refusal), by_hand if refusal.code == Code.UNSUPPORTED_BOOTLOADER else "", hint]
        refusal.args = (" ".join(filter(None, parts)),)
        raise


def _inspect(target: Target, keys: AbstractSet[str]) -> EditResult:
    """Returns the current arguments, if they can be read, for a task with nothing to change. It never refuses."""
    if target.live and detect_container(target.root):
        return EditResult()
    try:
        loader = detect(System(Files(target.root), target.live))
        words = loader.default_words()
    except (TimekeepingError, OSError):
        return EditResult()
    return _result(target, _Plan(loader, words, Preview(words), keys))


def _change(target: Target, make_plan: Callable[[System], _Plan]) -> EditResult:
    """Plans and writes a change under the lock, again if another program interferes. Check mode only plans."""
    _check_access(target)
    first_report: List[EditResult] = []  # what the attempt that first wrote something was going to report

    def checked_plan(files: Files) -> _Plan:
        plan = make_plan(System(files, target.live))
        if plan.finished_record is not None:
            for change in plan.loader.writes():
                check_writable(target.root, change.name, len(change.after or ""))
            check_writable(target.root, RECORD, size=1 if plan.finished_record else 0)
        return plan

    def attempt(transaction: Transaction) -> EditResult:
        plan = checked_plan(transaction.files)
        history.make_private(target.root)
        is_first = not transaction.has_written  # read before `_carry_out`, which changes it
        if is_first:
            first_report[:] = [_result(target, plan)]
        result = _result(target, _carry_out(target, plan, transaction))
        first_result = first_report[0]
        if is_first:
            return result
        notes = _unique([*first_result.notes, *result.notes])
        return result._replace(
            changed=first_result.changed,
            before=first_result.before,
            files=first_result.files,
            arguments=first_result.arguments,
            notes=notes,
        )

    with _locked(target):
        if target.check_mode:
            return _result(target, checked_plan(Files(target.root)))
        return all_or_nothing(target.root, attempt)


def _locked(target: Target) -> ContextManager[object]:
    """Returns a context manager that holds the editor's lock.

    An image gets no lock file, so its directory is locked. Check mode makes no lock file: if there is none, no run is
    at work.
    """
    path = target.root.path(_LOCK) if target.live else target.root.directory
    if target.check_mode and not os.path.exists(path):
        return contextlib.ExitStack()
    return locked(path)


def _is_privileged(root: Root) -> bool:
    """Returns whether this user is root, or owns the system's top directory."""
    return os.geteuid() in (0, os.stat(root.directory).st_uid)


def _check_access(target: Target) -> None:
    """Raises if a running system is a container, or if this user may not edit its boot files."""
    if not target.live:
        return
    container = detect_container(target.root)
    if container:
        raise Refusal(
            f"This is a container ({container}), which boots no kernel. Run the task on its host, "
            "or set `root` to edit an image.",
            Code.IN_CONTAINER,
        )
    if not _is_privileged(target.root):
        raise needs_root("edit the boot configuration")


def _carry_out(target: Target, plan: _Plan, transaction: Transaction) -> _Plan:
    """Writes the record and the plan's files. Returns the plan, with the actual result as its preview."""
    if plan.finished_record is None:
        return plan
    loader = plan.loader
    preview = plan.preview
    with transaction.exclusive():
        if plan.started_record is not None:
            history.save(transaction.protect(RECORD), plan.started_record)
        loader.write(transaction)
    if target.live:
        transaction.after_roll_back(lambda: journal.flush(target.root, loader.boot_file))
        if preview.needs_tool:
            preview = preview._replace(after=loader.run_tool(transaction, preview))
        preview = preview._replace(notes=[*preview.notes, *journal.flush(target.root, loader.boot_file)])
    transaction.check_unchanged()
    history.save(transaction.protect(RECORD), plan.finished_record)
    return plan._replace(preview=preview)


def _result(target: Target, plan: _Plan) -> EditResult:
    """Returns what to report for the plan, with its notes and whether a reboot is required."""
    loader = plan.loader
    preview = plan.preview
    running = target.root.text("proc/cmdline") if target.live else None
    if running is not None and preview.after is not None:
        reboot_required = with_keys(preview.after, plan.keys) != with_keys(split_words(running), plan.keys)
    else:
        reboot_required = target.live and plan.changed
    notes = [*preview.notes, *leftovers.notes(loader, plan.undone, preview.after)]
    if plan.sealed:
        notes.append(f"{plan.sealed} Sign or seal again before the host reboots.")
    writes_boot_files = loader.files.changes() or preview.needs_tool
    if plan.changed and target.live and writes_boot_files:
        notes += journal.notes(target.root, loader.boot_file)
    sealed = plan.sealed
    if not sealed and reboot_required:
        sealed = seals.find(loader.system, list(loader.files.found))
    return EditResult(
        changed=plan.changed,
        bootloader=loader.name,
        before=plan.before,
        after=preview.after,
        reboot_required=reboot_required,
        regenerate_required=preview.needs_tool and not target.live,
        files=loader.diff(plan.before, preview),
        notes=_unique(notes),
        sealed=sealed,
        displaced=plan.displaced,
        arguments=loader.changed_arguments(plan.before, preview),
    )


def _unique(notes: Sequence[str]) -> List[str]:
    return list(dict.fromkeys(notes))
