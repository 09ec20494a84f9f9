"""What setting one part of a host did, or in a preview would do."""

from typing import Dict, List, NamedTuple, Optional, Sequence


class BootEffect(NamedTuple):
    """What the boot editor says of an edit to the kernel's arguments."""

    bootloader: Optional[str] = None
    before: Optional[List[str]] = None  # the arguments of the next boot; None where they cannot be read
    after: Optional[List[str]] = None
    reboot_required: bool = False
    notes: Sequence[str] = ()
    sealed: Optional[str] = None  # the signature or TPM binding that covers the edit, as a sentence
    displaced: Sequence[str] = ()  # what the next kernel would have got, and now does not


class Effect(NamedTuple):
    changed: bool
    actions: List[str] = []
    diff: List[Dict[str, str]] = []  # in Ansible's form
    boot: BootEffect = BootEffect()
