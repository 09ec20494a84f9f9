"""Reads from a LUKS header to which PCRs of the TPM its keys are bound."""

import base64
import json
import os
import re
import stat
import struct
from typing import Any, Dict, Set

_MAGIC = b"LUKS\xba\xbe"
_BINARY_HEADER_BYTES = 4096
_MAX_BYTES = 4 << 20  # of the metadata of LUKS2, and more than the whole header of LUKS1
_CLEVIS_HEADER = re.compile(rb"eyJ[A-Za-z0-9_-]{40,}")  # how base64 starts a JSON object


class UnreadableBinding(Exception):
    """The header binds a key to the TPM, and does not say how."""


def bound_pcrs(path: str, may_be_device: bool, has_pcrlock_policy: bool) -> Set[int]:
    """Returns the PCRs to which the volume's keys are bound. The set is empty if it is not a LUKS volume.

    Raises OSError if the volume cannot be read, and UnreadableBinding if a binding is not understood.
    """
    mode = os.stat(path).st_mode
    is_allowed_device = may_be_device and stat.S_ISBLK(mode)
    if not stat.S_ISREG(mode) and not is_allowed_device:
        raise OSError(f"{path} is no disk")
    with open(path, "rb") as device:
        head = device.read(_BINARY_HEADER_BYTES)
        if not head.startswith(_MAGIC):
            return set()
        rest = device.read(_MAX_BYTES)
    try:
        version, size = struct.unpack_from(">HQ", head, len(_MAGIC))
        if version == 1:  # Clevis keeps its bindings in the gap after the key slots
            return {pcr for found in _CLEVIS_HEADER.findall(rest) for pcr in _clevis_pcrs(found.decode())}
        tokens = json.loads(rest[: size - _BINARY_HEADER_BYTES].partition(b"\0")[0])["tokens"].values()
        return {pcr for token in tokens if token["keyslots"] for pcr in _token_pcrs(token, has_pcrlock_policy)}
    except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError, struct.error) as error:
        raise UnreadableBinding from error


def _token_pcrs(token: Dict[str, Any], has_pcrlock_policy: bool) -> Set[int]:
    kind = token["type"]
    if kind == "clevis":
        return _clevis_pcrs(token["jwe"]["protected"])
    # A pcrlock token's PCRs are in the policy file, which `seals.py` reads. Without that file they are unknown.
    if kind == "systemd-tpm2" and (has_pcrlock_policy or not token.get("tpm2_pcrlock")):
        return set(map(int, [*token["tpm2-pcrs"], *token.get("tpm2_pubkey_pcrs", [])]))
    if re.search("tpm|ubuntu-fde$", kind):
        raise UnreadableBinding
    return set()


def _clevis_pcrs(jwe: str) -> Set[int]:
    """Returns the PCRs of a Clevis binding. The pin `sss` splits the key among other pins, whose PCRs count too."""
    clevis = json.loads(base64.urlsafe_b64decode(jwe.partition(".")[0] + "=="))["clevis"]
    shares = clevis.get("sss", {}).get("jwe", [])
    tpm2_pcrs = re.findall(r"[0-9]+", str(clevis.get("tpm2", {}).get("pcr_ids", "")))
    return {*map(int, tpm2_pcrs), *(pcr for share in shares for pcr in _clevis_pcrs(share))}
