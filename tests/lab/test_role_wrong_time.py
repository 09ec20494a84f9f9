"""Wrong time in real guests: the audit finds it, and the role leaves it."""

import pytest

from tests.lab.playbooks import Operator

pytestmark = pytest.mark.system


def correctness(operator, **variables):
    __, host = operator.run("audit", audit_benchmark=False, **variables)
    return host["facts"]["correctness"]


@pytest.mark.slow
def test_a_skew_after_a_tsc_reliable_boot_is_wrong_and_the_role_leaves_tsc(lab, ansible):
    guest = lab.start("web1", clocksource="hpet")
    operator = Operator(ansible, guest)
    unguarded = {"tsc_reliable": True, "guard": False}  # or the guard would fall back before the audit
    assert operator.outcome("remediate", "--become", persist=True, reboot=True, **unguarded) == "0 changed persisted"
    assert "tsc=reliable" in guest.ssh("cat /proc/cmdline")
    guest.skew(1, 5_000_000)

    code, host = operator.run("audit", audit_fail_on_wrong=True)
    assert (code, host["facts"]["verdict"], host["facts"]["advice"]["code"]) == (2, "fast", "time_runs_backwards")
    assert operator.outcome("remediate", "--become", persist=True) == "0 changed fell_back"
    assert (guest.clocksource, guest.ssh("grep -c tsc= /boot/grub/grub.cfg", check=False)) == ("hpet", "0")
    __, host = operator.run("audit", audit_benchmark=False)
    assert host["facts"]["correctness"]["verdict"] != "wrong"
    assert (host["facts"]["fallback"]["code"], host["facts"]["advice"]["fixable"]) == ("time_runs_backwards", False)


@pytest.mark.alone
def test_a_wrong_rate_is_found_and_blocks_a_move_to_tsc(lab, ansible):
    guest = lab.start("web1", "wrong-rate")
    operator = Operator(ansible, guest)
    found = correctness(operator)
    assert (found["verdict"], found["code"], found["rate_source"]) == ("wrong", "clock_rate_wrong", "rtc")
    assert found["rate_ppm"] == pytest.approx(250_000, abs=found["rate_error_ppm"] + 2000)
    guest.switch("hpet")
    assert operator.run("audit", "--become", audit_benchmark=False)[1]["facts"]["advice"]["code"] == "tsc_rate_wrong"
    assert (operator.outcome("remediate", "--become"), guest.clocksource) == ("0 refused clock_rate_wrong", "hpet")
