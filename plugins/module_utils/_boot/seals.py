"""Finds a signature or a TPM binding that covers the command line, so that any edit can stop the next boot."""

import json
import re
from typing import Iterator, List, NamedTuple, Optional, Sequence, Set

from . import luks, mounts
from .system import GRUB_DEFAULTS, System

# GRUB measures the command line into PCR 8 and its files into 9. systemd-boot and its stub use 12.
_COMMAND_LINE_PCRS = {8, 9, 12}
_PCR_NAMES = {"kernel-initrd": "9", "kernel-config": "12"}
_PCRLOCK_POLICIES = ("run/systemd/pcrlock.json", "var/lib/systemd/pcrlock.json")
_CLEVIS_TPM = "usr/bin/clevis-decrypt-tpm2"


class _Volume(NamedTuple):
    named_in: str  # the file that tells of it
    header: str  # empty if unknown
    options: str


def find(system: System, boot_files: Sequence[str]) -> Optional[str]:
    """Returns a sentence about the signature or TPM binding that covers an edit of these files, or None."""
    signed = [name for name in sorted(boot_files) if system.files.exists(f"{name}.sig")]
    if signed:
        return (
            f"/{signed[0]} is signed. Where GRUB checks signatures, it does not boot once the file no longer matches "
            f"/{signed[0]}.sig."
        )
    binding = next(_bindings(system), None)
    return binding and f"{binding}, so after an edit the next boot may stop and ask for the passphrase."


def _bindings(system: System) -> Iterator[str]:
    """Yields a clause for each TPM binding that covers the command line, or that cannot be read."""
    root = system.root
    policies = [name for name in _PCRLOCK_POLICIES if root.exists(name)]
    for name in policies:
        try:
            yield from _binding_clauses(
                name, {int(each["pcr"]) for each in json.loads(root.text(name) or "")["pcrValues"]}
            )
        except (KeyError, OverflowError, RecursionError, TypeError, ValueError):
            yield _unreadable_clause(name)
    if re.search(r"""(?m)^[^#\n]*\bGRUB_TPM2_SEALED_KEY=["']?[^"'\s]""", root.text(GRUB_DEFAULTS) or ""):
        yield _unreadable_clause(GRUB_DEFAULTS)
    for volume in _volumes(system):
        listed = re.findall(r"\btpm2-pcrs=([^,\s]*)", volume.options)
        names = (part.partition(":")[0].partition("=")[0] for part in "+".join(listed).split("+"))
        numbers = (_PCR_NAMES.get(name, name) for name in names)
        yield from _binding_clauses(volume.named_in, {int(number) for number in numbers if number.isdecimal()})
        try:
            yield from _binding_clauses(
                volume.header, luks.bound_pcrs(root.path(volume.header), system.live, bool(policies))
            )
        except luks.UnreadableBinding:
            yield _unreadable_clause(volume.header)
        except OSError:
            # crypttab does not mention Clevis, so its installed program is the only sign.
            if not listed and ("tpm2-device=" in volume.options or root.exists(_CLEVIS_TPM)):
                yield _unreadable_clause(volume.named_in)


def _binding_clauses(name: str, pcrs: Set[int]) -> Iterator[str]:
    """Yields a clause about the file `name` if one of `pcrs` measures the command line."""
    covering = " and ".join(map(str, sorted(pcrs & _COMMAND_LINE_PCRS)))
    if covering:
        yield f"/{name} binds a disk key to PCR {covering} of the TPM, which measures the command line"


def _unreadable_clause(name: str) -> str:
    return f"/{name} suggests that a TPM unlocks a disk, and it could not be read to which PCRs the key is bound"


def _volumes(system: System) -> List[_Volume]:
    """Returns the encrypted volumes that are open, and those that the next boot will open."""
    root = system.root
    volumes = []
    devices = root.names("sys/block") if system.live else []
    for device in devices:
        name = f"sys/block/{device}/dm/uuid"
        if (root.text(name) or "").startswith("CRYPT-LUKS"):
            volumes += [_Volume(name, f"dev/{below}", "") for below in root.names(f"sys/block/{device}/slaves")]
    cmdline = root.text("proc/cmdline") if system.live else None
    tpm_options = " ".join(re.findall(r"\bluks\.options=(\S*tpm2\S*)", cmdline or ""))
    if tpm_options:  # they belong to a volume that is open now
        volumes.append(_Volume("proc/cmdline", volumes[0].header if volumes else "", tpm_options))
    for name in ("etc/crypttab", "etc/crypttab.initramfs"):
        for fields in map(str.split, (root.text(name) or "").splitlines()):
            options = ",".join(fields[3:])
            names_a_volume = len(fields) > 1 and not fields[0].startswith("#")
            if names_a_volume and "noauto" not in options.split(","):
                detached = re.search(r"\bheader=([^,]+)", options)
                header = mounts.device_file(detached.group(1) if detached else fields[1])
                volumes.append(_Volume(name, header, options))
    return volumes
