"""A host's boot configuration as one thing to read, edit and undo. Edits are staged in `files`, not written."""

from typing import List, Optional, Sequence

from .._errors import Refusal
from . import entry_order, grub_script, grubenv
from .defaults import MAIN, Defaults
from .detect import detect, efi_variable
from .entries import Entries
from .files import Files
from .grub_menu import Menu, read_menu
from .history import Run


class Bootloader:
    def __init__(self, files: Files, live: bool) -> None:
        self.files = files
        self.layout = detect(files, live)
        self.defaults: Optional[Defaults] = None
        self.entries: Optional[Entries] = None  # set where entry files boot, and no menu needs generating
        self.menu: Optional[Menu] = None
        if self.layout.systemd_boot:
            self.name = "systemd-boot"
            self.entries = Entries(files, self.layout.systemd_boot, self._systemd_boot_default())
            return

        self.name = "grub"
        self.defaults = Defaults(files, self.layout.family, live)
        text = files.read(self.layout.menu)
        self.menu = None if text is None else self.parse_menu(text)
        settings = self.defaults.settings().variables
        if self._uses_bls(settings.get("GRUB_ENABLE_BLSCFG")):
            self.name = "grub-bls"
            default = self.menu.default if self.menu else settings.get("GRUB_DEFAULT", "0")
            if default == "saved":
                default = grubenv.variables(files.read(self.layout.environment)).get("saved_entry", "0")
            self.entries = Entries(files, ["boot"], default, self.layout.environment)
            if files.read(MAIN) is None:
                self.defaults = None

    def parse_menu(self, text: str) -> Menu:
        return read_menu(text, grubenv.variables(self.files.read(self.layout.environment)))

    def default_words(self) -> Optional[List[str]]:
        """With the staged edits, as far as they need no generator."""
        if self.entries is not None:
            return self.entries.default_words()
        return self.menu.words if self.menu else None

    def words_from_defaults(self) -> List[str]:
        line = self.defaults.settings().line() if self.defaults else ""
        return grub_script.kernel_words(line, self.menu.variables if self.menu else {})

    def apply(self, run: Run) -> None:
        for part in (self.defaults, self.entries):
            if part is not None:
                part.apply(run)

    def undo(self, undone: Sequence[Run], kept: List[Run]) -> None:
        for part in (self.defaults, self.entries):
            if part is not None:
                for run in undone:
                    part.undo(run)
        if self.entries is not None:
            self.entries.release_cmdline(undone, kept)

    def _uses_bls(self, setting: Optional[str]) -> bool:
        if self.menu is None:
            has_entries = bool(self.files.names("boot/loader/entries", ".conf"))
            return self.layout.family == "redhat" and has_entries and setting in (None, "", "true")
        turned_on = setting == "true" if setting else self._bls_is_generators_default()
        if self.layout.family == "redhat" and turned_on and not self.menu.reads_bls:
            raise Refusal(
                f"/{self.layout.menu} reads no boot entry files, but generated anew it would, which changes how the "
                f"host boots. Run grub2-switch-to-blscfg, or set GRUB_ENABLE_BLSCFG=false in /{MAIN}.",
                "ambiguous_bootloader",
            )
        return self.menu.reads_bls

    def _bls_is_generators_default(self) -> bool:
        """From EL9 on it is, unless the old grubby is installed."""
        root = self.files.root
        has_default = 'GRUB_ENABLE_BLSCFG="true"' in (root.text("etc/grub.d/10_linux") or "")
        return has_default and not root.exists("usr/sbin/new-kernel-pkg")

    def _systemd_boot_default(self) -> str:
        root = self.files.root
        configuration = "\n".join(root.text(f"{name}/loader/loader.conf") or "" for name in ("efi", "boot/efi", "boot"))
        default = efi_variable(root, "LoaderEntryDefault") or entry_order.field(configuration, "default")
        return efi_variable(root, "LoaderEntryLastBooted") if default == "@saved" else default
