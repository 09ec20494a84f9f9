"""Changes a host's kernel arguments, or takes changes back: plan in memory, record, write, generate, verify."""

import os
from typing import AbstractSet, List, NamedTuple, Optional, Sequence

from .._errors import Refusal, TimekeepingError
from .._host.cmdline import split_words
from .._host.container import detect_container
from .._root import Root
from .._storage.lock import locked
from . import defaults, generator, history, regeneration
from .bootloader import Bootloader
from .entries import CMDLINE
from .files import FileChange, Files, all_or_nothing, check_writable, needs_root
from .history import RECORD, Run
from .words import Edit, check_word, checked_edit, key, with_keys

_NO_EDIT = Edit([], [])
_REGENERATE = (
    "The image's GRUB menu must be generated before this change boots. "
    "Inside the image, run update-grub or grub2-mkconfig -o /boot/grub2/grub.cfg."
)
_LONGEST_LINE = 1950  # x86, arm64 and POWER take 2,048 bytes, of which GRUB needs some for BOOT_IMAGE=


class Target(NamedTuple):
    root: Root
    live: bool  # the running system, whose generator runs; else an image
    check_mode: bool = False


class Result(NamedTuple):
    changed: bool = False
    bootloader: Optional[str] = None
    before: Optional[List[str]] = None
    after: Optional[List[str]] = None
    reboot_required: bool = False
    regenerate_required: bool = False
    files: Sequence[FileChange] = ()
    notes: Sequence[str] = ()


class _Plan(NamedTuple):
    loader: Bootloader
    before: Optional[List[str]]
    after: Optional[List[str]]
    stale_menu: bool
    edit: Edit  # what must hold in the end
    ours: List[Edit]  # the edits whose words a new menu may gain or lose


def edit_arguments(target: Target, add: Sequence[str], remove: Sequence[str], run_id: Optional[str] = None) -> Result:
    edit = checked_edit(add, remove)
    if edit == _NO_EDIT:
        return _look(target, set())
    _check_access(target)
    with locked(target.root.directory):
        runs = history.load(target.root)
        loader = _open(target, f"The change to make by hand: {edit.by_hand()}.")
        before, old = loader.default_words(), loader.words_from_defaults()
        earlier = [each.edit for each in runs]
        if loader.menu is not None and loader.entries is None:
            # Off the record, so that undo returns to these words and the kernel gets them again.
            adopted = regeneration.only_in_menu(loader.menu, old, edit, earlier)
            loader.apply(Run(Edit(adopted, []), {}, [], []))
        run = Run(edit, {}, [], [], ids=[run_id] if run_id else [])
        loader.apply(run)
        stale = bool(loader.files.changes()) or before is None or not edit.holds(before)
        plan = _plan(target, loader, before, old, stale, edit, [edit, *earlier])
        _check_length(plan)

        changed = bool(loader.files.changes()) or (plan.stale_menu and target.live)
        resumed = any(history.was_killed(each, edit) for each in runs)
        if changed or resumed:
            started = history.appended(runs, run)
            plan = _carry_out(target, plan, started, [*started[:-1], started[-1]._replace(finished=True)])
        return _result(target, plan, changed, edit.touched_keys())


def revert_arguments(
    target: Target, keys: Optional[Sequence[str]] = None, last: bool = False, run_id: Optional[str] = None
) -> Result:
    for name in keys or []:
        check_word(name)
    chosen = None if keys is None else {key(name) for name in keys}
    selection = history.Selection(chosen, last, run_id)
    if not history.split_for_undo(history.load(target.root), selection)[0]:
        return _look(target, chosen or set())
    _check_access(target)
    with locked(target.root.directory):
        runs = history.load(target.root)
        undone, kept = history.split_for_undo(runs, selection)
        in_question = {name for run in undone for name in run.edit.touched_keys()}
        loader = _open(target, f"The edits to take back by hand are in /{RECORD}.")
        before, old = loader.default_words(), loader.words_from_defaults()
        loader.undo(undone, kept)
        in_step = with_keys(before or [], in_question) == with_keys(loader.words_from_defaults(), in_question)
        stale = bool(loader.files.changes()) or not in_step
        plan = _plan(target, loader, before, old, stale, _NO_EDIT, [run.edit for run in runs])
        plan = _carry_out(target, plan, None, kept)
        return _result(target, plan, bool(undone), in_question | (chosen or set()))


def _look(target: Target, keys: AbstractSet[str]) -> Result:
    """With nothing to do, tell what can be told and refuse nothing."""
    if target.live and detect_container(target.root):
        return Result()
    try:
        loader = Bootloader(Files(target.root), target.live)
    except (TimekeepingError, OSError):
        return Result()
    words = loader.default_words()
    return _result(target, _Plan(loader, words, words, False, _NO_EDIT, []), False, keys)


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


def _open(target: Target, by_hand: str) -> Bootloader:
    try:
        return Bootloader(Files(target.root), target.live)
    except Refusal as refusal:
        if refusal.code == "unsupported_bootloader":
            raise Refusal(f"{refusal} {by_hand}", refusal.code) from None
        raise


def _plan(
    target: Target,
    loader: Bootloader,
    before: Optional[List[str]],
    old: List[str],
    stale: bool,
    edit: Edit,
    ours: List[Edit],
) -> _Plan:
    """`old` is what the defaults gave before the staged edits."""
    if loader.entries is not None or not stale:
        return _Plan(loader, before, loader.default_words(), False, edit, ours)
    new = loader.words_from_defaults()
    if not edit.holds(new):
        raise Refusal(
            f"The default entry would {edit.shortfall(new)}, through a `;` or a GRUB variable such as $tuned_params. "
            "Change it where that is set: for tuned, in the active profile.",
            "argument_not_editable",
        )
    if target.live:
        if loader.menu is None or before is None:
            raise Refusal(
                f"The default entry of /{loader.layout.menu} is missing or loads no Linux kernel. "
                "Check GRUB_DEFAULT, and generate the menu.",
                "default_entry_unknown",
            )
        regeneration.foresee(target.root, loader.layout.menu, loader.menu, [*old, *new], edit, ours)
    after = None if before is None else regeneration.predict(before, old, new, ours)
    return _Plan(loader, before, after, True, edit, ours)


def _check_length(plan: _Plan) -> None:
    before, after = (len(" ".join(words or [])) for words in (plan.before, plan.after))
    if after > max(before, _LONGEST_LINE):
        raise Refusal(
            f"The command line would have {after} characters, and the kernel cuts off a long one. Remove arguments.",
            "line_too_long",
        )


def _carry_out(target: Target, plan: _Plan, started: Optional[List[Run]], finished: List[Run]) -> _Plan:
    """The record holds `started` while files are written, if that is given, and `finished` afterwards."""
    root, loader = target.root, plan.loader
    writes = {change.name: change.after for change in _writes(loader)}
    program = generator.find(root, loader.layout.family) if plan.stale_menu and target.live else None
    for name, text in writes.items():
        check_writable(root, name, len(text or ""))
    if program:
        check_writable(root, loader.layout.menu, len(loader.files.read(loader.layout.menu) or ""))
    check_writable(root, RECORD, 1 if finished else 0)
    if target.check_mode:
        return plan

    with all_or_nothing(root, RECORD) as transaction:
        if started is not None:
            history.save(transaction.protect(RECORD), started)
        for name, text in writes.items():
            transaction.write(name, text)
        if program and loader.menu:
            generated = generator.generate(program)
            menu = loader.parse_menu(generated)
            regeneration.check(loader.layout.menu, loader.menu, menu, plan.edit, plan.ours)
            transaction.write(loader.layout.menu, generated)
            plan = plan._replace(after=menu.words)
        history.save(transaction.protect(RECORD), finished)
    return plan


def _writes(loader: Bootloader) -> List[FileChange]:
    """Keep the cmdline file newer than the defaults, or Red Hat's generator overwrites it from them."""
    changes = loader.files.changes()
    names = {change.name for change in changes}
    cmdline = loader.files.read(CMDLINE) if loader.entries is not None else None
    if defaults.MAIN in names and CMDLINE not in names and cmdline is not None:
        changes.append(FileChange(CMDLINE, cmdline, cmdline))
    return changes


def _result(target: Target, plan: _Plan, changed: bool, keys: AbstractSet[str]) -> Result:
    files = plan.loader.files.changes()
    if target.live and plan.stale_menu:
        # First, as it is what a reviewer looks for. Not the whole menu: that may hold password hashes, and check mode
        # does not have it.
        before, after = (" ".join(words or []) + "\n" for words in (plan.before, plan.after))
        files.insert(0, FileChange(f"{plan.loader.layout.menu} (default entry)", before, after))
    running = target.root.text("proc/cmdline") if target.live else None
    if running is not None and plan.after is not None:
        reboot_required = with_keys(plan.after, keys) != with_keys(split_words(running), keys)
    else:
        reboot_required = target.live and changed
    regenerate_required = plan.stale_menu and not target.live
    notes = [_REGENERATE] if regenerate_required else []
    name = plan.loader.name
    return Result(changed, name, plan.before, plan.after, reboot_required, regenerate_required, files, notes)
