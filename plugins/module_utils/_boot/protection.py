"""Warns where a TPM or a signature covers the command line, so that any edit can stop the next boot."""

import re
from typing import List, Optional, Sequence

from .._root import Root
from .system import GRUB_DEFAULTS

_CLEVIS_TPM = "usr/bin/clevis-decrypt-tpm2"
# A file, and the text in it that shows a disk key sealed to the TPM.
_TPM_SIGNS = (
    ("etc/crypttab", r"\btpm2"),
    ("etc/crypttab.initramfs", r"\btpm2"),
    ("proc/cmdline", r"\btpm2-device="),
    (GRUB_DEFAULTS, r"""\bGRUB_TPM2_SEALED_KEY=["']?[^"'\s]"""),
    ("var/lib/systemd/pcrlock.json", r"\S"),
)


def notes(root: Root, boot_files: Sequence[str]) -> List[str]:
    """`boot_files` are those that will change."""
    found = []
    sign = _tpm_sign(root)
    if sign:
        found.append(
            f"/{sign} suggests that a TPM unlocks a disk. If the key is bound to PCR 8, 9 or 12, which cover the "
            "command line, the next boot will stop and ask for the passphrase. Check with `cryptsetup luksDump` or "
            "`clevis luks list` before the host reboots."
        )
    for name in sorted(set(boot_files)):
        if root.exists(f"{name}.sig"):
            found.append(
                f"/{name} is signed, and /{name}.sig does not match it after this change. If GRUB checks signatures, "
                "the next boot will stop. Sign the file again before the host reboots."
            )
    return found


def _tpm_sign(root: Root) -> Optional[str]:
    def settings(name: str) -> str:
        return re.sub(r"(?m)^\s*#.*", "", root.text(name) or "").strip()

    # Clevis keeps its bindings in the disk's header, and leaves no word in crypttab.
    if root.exists(_CLEVIS_TPM) and settings("etc/crypttab"):
        return _CLEVIS_TPM
    return next((name for name, pattern in _TPM_SIGNS if re.search(pattern, settings(name))), None)
