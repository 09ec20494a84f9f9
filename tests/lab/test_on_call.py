"""From the alert ClockFellBack to a guarded guest on tsc, with only the commands that the docs and the tool print."""

import re

import pytest
import yaml

from tests.lab.image import UNPRIVILEGED_USER
from tests.lab.playbooks import Operator
from tests.lab.tools import REPOSITORY
from tests.lab.waiting import wait_until

pytestmark = [pytest.mark.system, pytest.mark.slow, pytest.mark.alone]

METRICS = "/var/tmp/timekeeping.prom"


def alert_annotations():
    groups = yaml.safe_load((REPOSITORY / "docs/prometheus/clocksource.rules.yml").read_text())["groups"]
    return next(rule["annotations"] for group in groups for rule in group["rules"] if rule["alert"] == "ClockFellBack")


def runbook_entry():
    page, __, anchor = alert_annotations()["runbook"].partition("#")
    sections = re.split(r"(?m)^#+ ", (REPOSITORY / page).read_text())
    return next(section for section in sections if section.lower().startswith(f"{anchor}\n"))


def type_as_user(guest, command):
    """Returns the output of a login shell's command, without the line breaks of its paragraphs."""
    output = guest.ssh(f"su --login {UNPRIVILEGED_USER} 2>&1", stdin=command.encode(), check=False)
    print(f"$ {command}\n{output}")
    return " ".join(output.split())


def has_alert(guest):
    return "timekeeping_fallback_timestamp_seconds" in guest.ssh(f"cat {METRICS}")


@pytest.fixture
def operator(lab, ansible):
    """Of a guest that was fixed, has fallen back, and whose platform has been repaired since."""
    guest = lab.start("web1", "no-watchdog", clocksource="hpet")
    operator = Operator(ansible, guest)
    assert operator.outcome("remediate", "--become", persist=True, guard_metrics=METRICS) == "0 changed persisted"
    guest.skew(1, 5_000_000)
    wait_until(lambda: has_alert(guest), "the alert's metric", 300, 2)
    show_log = re.search(r"`(sudo journalctl [^`]+)`", runbook_entry())[1]
    assert "Switched from tsc to hpet" in type_as_user(guest, show_log)
    guest.reboot()  # which ends the skew
    assert guest.clocksource == "hpet"
    return operator


def require_guarded_on_tsc(operator):
    guest = operator.guest
    assert guest.clocksource == "tsc"
    wait_until(lambda: not has_alert(guest), "the end of the alert", 120, 2)
    guest.reboot()
    wait_until(lambda: guest.ssh("systemctl is-active timekeeping-guard", check=False) == "active", "the guard", 300, 2)
    facts = operator.run("audit", "--become", audit_benchmark=False)[1]["facts"]
    assert (facts["current"], facts["tsc"]["watched_by"], facts["fallback"]) == ("tsc", "guard", None)


def test_with_ansible(operator, ansible):
    command = re.search(r"(?m)^    (ansible-playbook .*)$", runbook_entry())[1]
    (ansible.directory / "hosts.ini").write_text(
        "web1 " + " ".join(f'{name}="{value}"' for name, value in operator.variables.items())
    )
    done = ansible.command("/bin/sh", "-c", command.replace("HOST", "web1"))
    print(done.output)
    assert done.code == 0
    require_guarded_on_tsc(operator)


def test_with_only_ssh(operator):
    diagnose = re.search(r"Run (.+) on the host", alert_annotations()["description"])[1]
    clear = re.search(r"Then run ([^:]+): it tests the TSC", type_as_user(operator.guest, diagnose))[1]
    assert clear in runbook_entry()
    assert "To undo it: " in type_as_user(operator.guest, clear)
    require_guarded_on_tsc(operator)
