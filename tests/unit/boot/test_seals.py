"""Signed files, and disk keys that are sealed to the command line. tests/lab/test_hardened.py has a real header."""

import base64
import json
import struct

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments, revert_arguments

from tests.support.boot import DEFAULTS, TSC, Host, image, live, refusal_of, unpack, write
from tests.support.grub_oracle import snapshot

DISK = "dev/disk/by-uuid/1"
CRYPTTAB = "etc/crypttab"
PLAIN = {CRYPTTAB: "root UUID=1 none luks\n"}
OPEN = {"sys/block/dm-0/dm/uuid": "CRYPT-LUKS2-1-root\n", "sys/block/dm-0/slaves/vda3": ""}
CLEVIS = {"usr/bin/clevis-decrypt-tpm2": ""}
PCRLOCK = "var/lib/systemd/pcrlock.json"
UNREADABLE = "could not be read"


def luks(version, rest):
    return (b"LUKS\xba\xbe" + struct.pack(">HQ", version, 16384)).ljust(4096, b"\0") + rest.ljust(12288, b"\0")


def luks2(*tokens):
    listed = {str(number): {"keyslots": ["1"], **token} for number, token in enumerate(tokens)}
    return luks(2, json.dumps({"tokens": listed}).encode())


def systemd(*pcrs, **more):
    return {"type": "systemd-tpm2", "tpm2-pcrs": pcrs, **more}


def jwe(pin, **settings):
    header = json.dumps({"alg": "dir", "clevis": {"pin": pin, pin: settings}})
    return base64.urlsafe_b64encode(header.encode()).decode().rstrip("=")


def clevis(pin, **settings):
    return {"type": "clevis", "jwe": {"protected": jwe(pin, **settings)}}


def pcrlock(*pcrs):
    return {PCRLOCK: json.dumps({"pcrValues": [{"pcr": pcr, "values": ["00"]} for pcr in pcrs]})}


SEALED = {
    "header": ({**PLAIN, DISK: luks2(systemd(7), systemd(7, 8))}, "PCR 8 "),
    "header outranks crypttab": ({CRYPTTAB: "root UUID=1 none tpm2-pcrs=7\n", DISK: luks2(systemd(9))}, "PCR 9 "),
    "signed policy": ({**PLAIN, DISK: luks2(systemd(7, tpm2_pubkey_pcrs=[12]))}, "PCR 12 "),
    "open, and in no crypttab": ({**OPEN, "dev/vda3": luks2(systemd(8))}, "/dev/vda3"),
    "detached": ({CRYPTTAB: "root /dev/vda3 none header=/etc/h\n", "etc/h": luks2(systemd(8))}, "/etc/h"),
    "clevis": ({**PLAIN, DISK: luks2(clevis("tpm2", pcr_ids="7,8,9"))}, "PCR 8 and 9 "),
    "clevis, shared": ({**PLAIN, DISK: luks2(clevis("sss", jwe=[jwe("tpm2", pcr_ids="8") + ".a.b"]))}, "PCR 8 "),
    "clevis, LUKS1": ({**PLAIN, DISK: luks(1, jwe("tpm2", pcr_ids="8").encode() + b".a.b")}, "PCR 8 "),
    "crypttab, by name": ({CRYPTTAB: "root UUID=1 - tpm2-pcrs=7+kernel-config:sha256\r\n"}, "PCR 12 "),
    "pcrlock": (pcrlock(7, 9), PCRLOCK),
    "damaged pcrlock": ({PCRLOCK: "{"}, UNREADABLE),
    "pcrlock with no number": (pcrlock(float("inf")), UNREADABLE),
    "pcrlock without its policy": ({**PLAIN, DISK: luks2(systemd(tpm2_pcrlock=True))}, UNREADABLE),
    "damaged header": ({**PLAIN, DISK: luks(2, b'{"tokens": [')}, UNREADABLE),
    "unknown token": ({**PLAIN, DISK: luks2({"type": "grub-tpm2"})}, UNREADABLE),
    "no header to read": ({CRYPTTAB: "root UUID=1 none tpm2-device=auto\n"}, UNREADABLE),
    "no header to read, and clevis": ({**PLAIN, **CLEVIS}, UNREADABLE),
    "command line": ({"proc/cmdline": "BOOT_IMAGE=/vmlinuz rd.luks.options=tpm2-device=auto"}, UNREADABLE),
    "GRUB's own key": ({DEFAULTS: "GRUB_TPM2_SEALED_KEY=sealed.tpm\n"}, UNREADABLE),
    "signature": ({"boot/grub/grub.cfg.sig": ""}, "grub.cfg.sig"),
}
NOT_SEALED = {
    "PCR 7": {CRYPTTAB: "root UUID=1 none tpm2-device=auto\n", DISK: luks2(systemd(0, 7, tpm2_pubkey_pcrs=[11]))},
    "PCR 7 by crypttab": {CRYPTTAB: "root UUID=1 none tpm2-device=auto,tpm2-pcrs=7,tries=8\n"},
    "passphrase": {**PLAIN, **CLEVIS, DISK: luks2()},
    "wiped key slot": {**PLAIN, DISK: luks2(systemd(8, keyslots=[]))},
    "tang": {**PLAIN, **CLEVIS, DISK: luks2(clevis("tang", url="http://192.0.2.8"))},
    "pcrlock": {**PLAIN, **pcrlock(7, 11), DISK: luks2(systemd(tpm2_pcrlock=True))},
    "not opened at boot": {CRYPTTAB: "# a UUID=1 none\nb UUID=1 none noauto\n", DISK: luks2(systemd(8))},
    "swap": {**CLEVIS, CRYPTTAB: "swap UUID=1 /dev/urandom swap\n", DISK: b"noise"},
    "only the kernel is signed": {"boot/vmlinuz.sig": ""},
}


@pytest.mark.parametrize("name", SEALED)
def test_refused_with_both_ways_out(name, tmp_path):
    files, named = SEALED[name]
    root = write(Host(tmp_path).root, files)
    refusal = refusal_of(root, lambda: edit_arguments(live(root), TSC, []))
    assert refusal.code == "sealed_boot"
    assert [part for part in (named, "allow_sealed", "persist_method=service") if part not in str(refusal)] == []


@pytest.mark.parametrize("name", NOT_SEALED)
def test_not_refused(name, tmp_path):
    result = edit_arguments(live(write(Host(tmp_path).root, NOT_SEALED[name]), check_mode=True), TSC, [])
    assert (result.changed, result.sealed, result.notes) == (True, None, [])


@pytest.mark.parametrize("name", ["header", "signature"])
def test_allow_sealed_edits_and_undoes_and_says_so_until_the_reboot(name, tmp_path):
    host = Host(tmp_path)
    root = write(host.root, SEALED[name][0])
    original, allowed = snapshot(root), live(root)._replace(allow_sealed=True)
    assert refusal_of(root, lambda: edit_arguments(live(root, check_mode=True), TSC, [])).code == "sealed_boot"
    result = edit_arguments(allowed, TSC, [])
    assert (result.after, result.notes) == (
        host.boots(),
        [f"{result.sealed} Sign or seal again before the host reboots."],
    )
    assert edit_arguments(live(root), TSC, []).sealed == result.sealed
    host.reboot()
    assert edit_arguments(live(root), TSC, []).sealed is None

    assert refusal_of(root, lambda: revert_arguments(live(root))).code == "sealed_boot"
    assert revert_arguments(allowed).sealed == result.sealed
    host.reboot()
    assert snapshot(root) == original


@pytest.mark.parametrize("pattern", ["boot/grub2/grubenv", "boot/loader/entries/*.conf"])
def test_signature_counts_only_beside_a_file_that_changes(pattern, tmp_path):
    root = unpack("el8-kernelopts", tmp_path)
    write(root, {f"{next(root.glob(pattern))}.sig": ""})
    if pattern.endswith("grubenv"):
        assert refusal_of(root, lambda: edit_arguments(image(root), TSC, [])).code == "sealed_boot"
    else:
        assert edit_arguments(image(root), TSC, []).sealed is None
