"""GRUB with a menu that its generator writes from the defaults."""

from typing import AbstractSet, List, Optional, Sequence

from .._errors import Refusal
from . import generator, grub_script, regeneration, running
from .bootloader import Bootloader, Preview
from .defaults import Defaults
from .files import check_writable
from .history import Run, keys_of
from .menu_files import MenuFile
from .system import GRUB_DEFAULTS, System
from .transaction import Transaction
from .words import NO_EDIT, Edit, with_keys


class GrubWithMenu(Bootloader):
    """The base of the two kinds of GRUB whose entries are in grub.cfg: a generated menu, and an edited one."""

    name = "grub"

    def __init__(self, system: System, defaults: Defaults, menu_files: List[MenuFile]) -> None:
        super().__init__(system)
        self.defaults = defaults
        self.menu_files = menu_files
        self.boot_file = menu_files[0].name

    def default_words(self) -> Optional[List[str]]:
        menu = self.menu_files[0].read()
        return menu.words if menu else None

    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        menus = [menu for menu in (file.read() for file in self.menu_files) if menu and menu.words is not None]
        if menus:
            entries = [menu.expanded(line) for menu in menus for line in menu.lines]
            running.check_started_by_grub(self.system.root, self.boot_file, entries, edited_keys, menus[0].is_xen)


class GeneratedMenu(GrubWithMenu):
    def __init__(self, system: System, defaults: Defaults, menu_files: List[MenuFile]) -> None:
        super().__init__(system, defaults, menu_files)
        self.menus = [file.read() for file in menu_files]

    def plan_edit(self, run: Run, earlier: Sequence[Edit]) -> Preview:
        old = self._words_from_defaults()
        if self.menus[0] is not None:
            self.defaults.adopt(regeneration.only_in_menu(self.menus[0], old, run.edit, earlier))
        self.defaults.apply(run)
        holds = all(menu and menu.words is not None and run.edit.holds(menu.words) for menu in self.menus)
        if holds and not self.files.changes():
            return Preview(self.default_words())
        return self._preview(old, run.edit, [run.edit, *earlier])

    def plan_undo(self, undone: Sequence[Run], kept: List[Run]) -> Preview:
        old = self._words_from_defaults()
        self.defaults.undo(undone)
        keys = keys_of(undone)
        wanted = with_keys(self._words_from_defaults(), keys)
        agrees = all(menu and with_keys(menu.words or [], keys) == wanted for menu in self.menus)
        if agrees and not (self.system.live and self.files.changes()):
            return Preview(self.default_words())
        return self._preview(old, NO_EDIT, [run.edit for run in (*undone, *kept)])

    def check_tool(self) -> None:
        """Refuse if `run_tool` is certain to fail."""
        generator.find(self.system)
        for file in self.menu_files:
            check_writable(self.system.root, file.name, len(file.text()))

    def run_tool(self, transaction: Transaction, preview: Preview) -> Optional[List[str]]:
        text = generator.generate(generator.find(self.system))
        with transaction.exclusive():
            for file, old in zip(self.menu_files, self.menus):
                new = file.parse(text)
                transaction.require_images_exist(file.name, new.boot_images)
                regeneration.check(file.name, old, new, preview.edit, preview.ours)
                transaction.write(file.name, text)
        return self.menu_files[0].parse(text).words

    def _words_from_defaults(self) -> List[str]:
        menu = self.menus[0]
        return grub_script.kernel_words(self.defaults.settings().line(), menu.variables if menu else {})

    def _preview(self, old: List[str], edit: Edit, ours: List[Edit]) -> Preview:
        """What regenerating will do. `old` is what the defaults gave before the staged edits."""
        new = self._words_from_defaults()
        if not edit.holds(new):
            raise Refusal(
                f"The default entry of /{self.boot_file} would {edit.describe_unmet(new)}, through a `;` or a GRUB "
                f"variable in /{GRUB_DEFAULTS}, such as $tuned_params. Change it where that is set: for tuned, in the "
                "active profile.",
                "argument_not_editable",
            )
        for file, menu in zip(self.menu_files, self.menus):
            if "/EFI/" in file.name and file.is_written_by_hand():
                raise Refusal(
                    f"/{file.name} is a whole menu that was written by hand, so it ignores /{GRUB_DEFAULTS}. Edit its "
                    "`linux` lines, or run grub-install to put the redirect back.",
                    "default_entry_custom",
                )
            if menu is not None and menu.words is not None:
                regeneration.check_before_generating(self.system, file.name, menu, [*old, *new], edit, ours)
            elif self.system.live:
                raise regeneration.no_default_entry(file.name)
        before = self.default_words()
        after = None if before is None else regeneration.predict(before, old, new, ours)
        if self.system.live:
            self.check_tool()
            return Preview(after, True, edit, ours)
        commands = " and ".join(f"{self.system.grub}-mkconfig -o /{file.name}" for file in self.menu_files)
        note = f"The image's GRUB menu must be generated before this change boots. Inside the image, run {commands}."
        return Preview(after, True, edit, ours, [note])
