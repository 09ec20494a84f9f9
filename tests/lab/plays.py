"""Runs the audit and the role on one guest, through their public variables and results, and checks the audit."""

import json

from tests.lab.errors import GuestLost
from tests.lab.evidence import traced_paths

VERDICTS = {"vdso": "fast", "syscall": "slow"}


def audit(ansible, guest):
    """The guest's entry in report.json."""
    done = ansible.playbook("timekeeping.linux.audit", "-i", ansible.inventory({guest.name: guest.variables}))
    print(done.output)
    assert done.code == 0
    host = json.loads((ansible.directory / "clock-report/report.json").read_text())["hosts"][guest.name]
    if host["status"] == "unreachable":
        raise GuestLost(host["reason"])
    assert (host["status"], host["errors"]) == ("ok", {})
    return host


def audit_and_compare(ansible, guest, source, path):
    """The guest's facts, once sysfs shows `source`, strace shows reads taking `path`, and the audit agrees."""
    traced = traced_paths(guest)
    assert (guest.clocksource, traced["CLOCK_MONOTONIC"]) == (source, path)
    host = audit(ansible, guest)
    facts, platform = host["facts"], host["facts"]["platform"]
    assert (facts["current"], facts["available"]) == (source, guest.available)
    assert (facts["verdict"], facts["vdso"]["method"], facts["vdso"]["paths"]) == (VERDICTS[path], "seccomp", traced)
    assert {call: timing["path"] for call, timing in host["benchmark"]["benchmarks"].items()} == traced
    assert facts["correctness"]["code"] in (None, "clock_offset_wrong")  # a guest's clock stood while it was saved
    machine = guest.ssh("uname -rm; nproc").split()
    assert [platform["kernel"], platform["architecture"], str(platform["cpus"])] == machine
    return facts


def advice_of(facts):
    return tuple(facts["advice"][key] for key in ("code", "action", "target", "fixable"))


def outcome_of(result):
    return result["outcome"], result["code"]


def apply_role(ansible, guest, **settings):
    """Its clocksource_result. The names of `settings` lack the prefix clocksource_."""
    result = ansible.directory / "result.json"
    result.unlink(missing_ok=True)
    keep_result = {
        "ansible.builtin.copy": {"content": "{{ clocksource_result | to_json }}", "dest": str(result)},
        "delegate_to": "localhost",
    }
    role = {"ansible.builtin.include_role": {"name": "timekeeping.linux.clocksource"}}
    play = {
        "hosts": guest.name,
        "gather_facts": False,
        "vars": {f"clocksource_{name}": value for name, value in settings.items()},
        "tasks": [{"block": [role], "always": [keep_result]}],
    }
    done = ansible.playbook([play], "-i", ansible.inventory({guest.name: guest.variables}), timeout=2400)
    print(done.output)
    if "UNREACHABLE!" in done.output:
        raise GuestLost(f"The role lost {guest.name}.")
    outcome = json.loads(result.read_text())
    print(json.dumps(outcome, indent=2))
    return outcome
