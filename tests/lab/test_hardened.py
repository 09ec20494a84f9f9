"""The role under Secure Boot and enforcing SELinux, and beside a disk key that a TPM has really sealed."""

import pytest

from tests.lab.evidence import boot_files, running_arguments, source_and_path
from tests.lab.plays import apply_role, outcome_of
from tests.lab.waiting import wait_until

pytestmark = pytest.mark.slow

# On a busy machine the warp test may be inconclusive. A failed one still refuses.
PERSIST = {"name": "tsc", "persist": True, "guard": True, "accept_inconclusive": True}
REBOOT = {"reboot": True, "reboot_timeout": 900}
# From sshd on, so that all that the role does after a reboot runs under the policy too.
# PAM gives a session its user's context. Without it the session stays in sshd's.
# Under Debian's policy logind answers `shutdown` with "Access denied", so that asks systemd itself.
ENFORCE = """
sed -i 's/UsePAM no/UsePAM yes/' /etc/ssh/sshd_config.d/lab.conf
systemctl reload ssh
rm /sbin/shutdown
printf '#!/bin/sh\\nkill -s RTMIN+5 1\\n' >/sbin/shutdown
chmod 755 /sbin/shutdown
mkdir -p /etc/systemd/system/ssh.service.d
printf '[Service]\\nExecStartPre=/usr/sbin/setenforce 1\\n' >/etc/systemd/system/ssh.service.d/enforce.conf
setenforce 1
"""
LABELS = "stat -c '%n %C %a' /boot/grub/grub.cfg /etc/default/grub"
START_TPM = """
mkdir /run/tpm
swtpm socket --tpm2 --daemon --tpmstate dir=/run/tpm --flags not-need-init,startup-clear \
  --server type=tcp,port=2321,bindaddr=127.0.0.1 --ctrl type=tcp,port=2322,bindaddr=127.0.0.1
echo 'data /dev/vda3 none tpm2-device=auto' >/etc/crypttab
"""
SEAL = """
printf lab | cryptsetup luksFormat -q --type luks2 --pbkdf pbkdf2 --pbkdf-force-iterations 1000 /dev/vda3 -
PASSWORD=lab systemd-cryptenroll --tpm2-device=swtpm:host=127.0.0.1,port=2321 --tpm2-pcrs={} /dev/vda3
"""


def assert_hardened(guest):
    assert "secure boot enabled" in guest.ssh("dmesg").lower()
    assert (guest.ssh("getenforce"), guest.ssh("id -Z").split(":")[2]) == ("Enforcing", "unconfined_t")


def test_role_persists_reboots_and_undoes(lab, ansible):
    guest = lab.start("hardened", "hardened")
    guest.ssh(f"set -e; {ENFORCE}")
    guest.hang_up()
    assert_hardened(guest)
    arguments, files, labels = running_arguments(guest), boot_files(guest), guest.ssh(LABELS)

    assert outcome_of(apply_role(ansible, guest, **PERSIST, **REBOOT)) == ("changed", "persisted")
    assert_hardened(guest)
    assert ("clocksource=tsc" in running_arguments(guest), source_and_path(guest)) == (True, ("tsc", "vdso"))
    assert guest.ssh(LABELS) == labels
    guest.ssh("systemctl restart timekeeping-guard")  # it started before the policy was enforced
    guest.skew(1, 5_000_000)
    wait_until(lambda: '"source": "hpet"' in guest.ssh("cat /var/lib/timekeeping/record.json"), "the fallback", 180, 3)
    assert_hardened(guest)
    guest.skew(1, 0)
    assert "SELinux is enforcing" in guest.ssh("timekeeping callers 2>&1", check=False)
    guest.ssh("timekeeping fix --name tsc --accept-inconclusive")

    assert outcome_of(apply_role(ansible, guest, state="absent", **REBOOT)) == ("changed", "reverted")
    assert_hardened(guest)
    assert (running_arguments(guest), boot_files(guest), guest.ssh(LABELS)) == (arguments, files, labels)
    assert guest.clocksource == "hpet"


def test_disk_key_that_is_sealed_to_the_command_line(lab, ansible):
    """Only the header names the PCR."""
    guest = lab.start("sealed", "hardened")
    guest.ssh(f"set -e; {START_TPM} {SEAL.format(8)}")
    untouched = boot_files(guest), guest.boot_id
    for settings, named in [({}, "PCR 8"), ({"allow_sealed_boot": True, **REBOOT}, "clocksource_reboot")]:
        result = apply_role(ansible, guest, **PERSIST, **settings)
        assert (outcome_of(result), named in str(result)) == (("refused", "sealed_boot"), True)
        assert (boot_files(guest), guest.boot_id) == untouched

    guest.ssh(f"set -e; {SEAL.format(7)}")
    result = apply_role(ansible, guest, **PERSIST)
    assert (result["outcome"], result["reboot_required"]) == ("changed", True)
    assert "clocksource=tsc" in guest.ssh("cat /boot/grub/grub.cfg")
