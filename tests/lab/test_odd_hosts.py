"""The facts and the switch on a real kernel, in the places where they must hold back."""

import pytest

from tests.support.hosts import codes

pytestmark = [pytest.mark.system, pytest.mark.alone]


def inside(guest, name, wrapper):
    """The guest's variables, with a Python that runs under `wrapper`."""
    guest.put(f"/usr/local/bin/{name}", f'#!/bin/sh\nexec {wrapper} /usr/bin/python3 "$@"\n'.encode(), 0o755)
    return {**guest.variables, "ansible_python_interpreter": f"/usr/local/bin/{name}"}


def facts(ansible, host):
    return ansible.module("clocksource_facts", host=host)["ansible_facts"]["ansible_clocksource"]


def test_the_switch_refuses_a_read_only_sysfs_and_a_container(lab, ansible):
    guest = lab.start("odd", clocksource="hpet")
    read_only = inside(guest, "ro", """unshare -m sh -c 'mount -o remount,bind,ro /sys && exec "$0" "$@"'""")
    contained = inside(guest, "contained", "unshare --pid --fork --mount-proc")
    for host, code in ((read_only, "read_only_sysfs"), (contained, "in_container")):
        result = ansible.module("clocksource_switch", {"name": "tsc"}, host=host)
        assert (result["failed"], result["refused"], result["code"]) == (True, True, code)
    assert guest.clocksource == "hpet"
    assert not facts(ansible, contained)["advice"]["fixable"]


def test_what_cannot_be_seen_is_unknown_and_never_clean(lab, ansible):
    guest = lab.start("odd", profile="demoted")
    unprivileged = facts(ansible, {**guest.variables, "ansible_user": "visitor"})
    assert (unprivileged["verdict"], unprivileged["advice"]["action"]) == ("slow", "measure")
    assert (unprivileged["kernel_log"]["readable"], codes(unprivileged)) == (False, ["tsc_demoted", "log_incomplete"])

    hidden = """unshare -m sh -c 'mount -t tmpfs none /sys/devices/system/clocksource && exec "$0" "$@"'"""
    blind = facts(ansible, inside(guest, "blind", hidden))
    assert (blind["current"], blind["verdict"], "no_clocksource" in codes(blind)) == (None, "slow", True)

    # Each open of /dev/kmsg has a rate limit of its own. Programs' lines there must not count as the kernel's.
    flood = "for _ in range(400): open('/dev/kmsg', 'w').write('<15>Linux version 1 ' + 'x' * 900)"
    guest.ssh(f'python3 -c "{flood}"; journalctl --sync')
    assert "unsynchronized" not in guest.ssh("dmesg")
    wrapped = facts(ansible, guest.variables)["kernel_log"]
    assert (wrapped["source"], wrapped["complete"]) == ("journal", True)
    assert [event["kind"] for event in wrapped["events"]] == ["other_cause"]
