"""With native code turned off, strace must see none of it being loaded, and no verdict may claim too much."""

import json
import re

import pytest

from tests.support.controller import matrix_bin
from tests.support.measuring import interpreter, needs_x86, require, sandboxed, without_vdso
from tests.support.tool import run_tool, write_tool

SETTING = "clocksource_native_code"
OFF = ("-e", f"{SETTING}=false")


class LoadWatch:
    """Runs Pythons under strace, and lists the code that they map which is no installed library."""

    def __init__(self, directory):
        self._log = directory / "loads.strace"
        calls = "trace=memfd_create,mmap,mprotect"
        self.launcher = [require("strace"), "-f", "-y", "-qq", "--seccomp-bpf", "-e", calls, "-A", "-o", self._log]

    def loads(self):
        """Those since the last call."""
        lines = self._log.read_text().splitlines()
        self._log.unlink()
        assert any("libc.so" in line for line in lines), "nothing was traced"
        executable = [line for line in lines if "PROT_EXEC" in line or "memfd_create" in line]
        return [line for line in executable if not re.search(r"</[^>]*/lib[^>]*\.so[.\d]*>, ", line)]


@pytest.fixture
def watch(tmp_path):
    return LoadWatch(tmp_path)


def local_inventory(ansible, python):
    return ansible.inventory({"web1": {"ansible_connection": "local", "ansible_python_interpreter": str(python)}})


def reported(ansible):
    return json.loads((ansible.directory / "clock-report/report.json").read_text())["hosts"]["web1"]


def assert_no_more_is_claimed(facts, verdict="fast"):
    time, messages = facts["correctness"], {finding["code"]: finding["message"] for finding in facts["findings"]}
    assert (facts["verdict"], facts["vdso"]["method"], facts["read_ns"]) == (verdict, "seccomp", None)
    assert (time["verdict"], time["warp_test"]["verdict"]) == ("unknown", "inconclusive")
    assert (SETTING in time["evidence"], SETTING in messages["native_unavailable"]) == (True, True)


def test_the_tool_gives_the_verdicts_that_can_be_had(tmp_path):
    status, said, __ = run_tool(write_tool(tmp_path), "--no-native-code", "check", "--json")
    assert status == 0
    assert_no_more_is_claimed(json.loads(said))


@pytest.mark.parametrize("option", ["--switch", "--action=fall_back"])
def test_a_guard_round_that_may_switch_is_refused(tmp_path, option):
    # Should the refusal be missing, the round ends at this state directory, which cannot be made.
    status, __, complaint = run_tool(
        write_tool(tmp_path), "guard", "--no-native-code", option, "--state-dir=/proc/none"
    )
    assert (status, "need the warp test" in complaint) == (3, True)


@pytest.mark.system
@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("clocksource_facts", {"checks": True, "benchmark": True}, {"failed": False, "benchmark": None}),
        ("time_warp_test", {"source": "clock"}, {"failed": False, "verdict": "inconclusive"}),
        ("vdso_benchmark", {}, {"failed": True, "code": "unmeasurable"}),
    ],
)
def test_a_module_loads_it_only_if_allowed(ansible, watch, tmp_path, name, options, expected):
    python = interpreter(tmp_path, watch.launcher)
    result = ansible.module(name, {**options, "native_code": False}, python=python)
    assert ({key: result.get(key) for key in expected}, watch.loads()) == (expected, [])
    assert SETTING in str(result)
    ansible.module(name, options, python=python)
    assert any("PROT_EXEC" in line and "memfd:timekeeping" in line for line in watch.loads())


@pytest.mark.system
@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["check", "--benchmark"], 0),
        (["bench"], 3),
        (["warp"], 3),
    ],
    ids=str,
)
def test_a_command_of_the_tool_loads_it_only_if_allowed(watch, tmp_path, arguments, status):
    tool, options = write_tool(tmp_path), {"launcher": watch.launcher, "cwd": tmp_path}
    run_tool(tool, *arguments, **options)
    assert watch.loads()
    code, said, complaint = run_tool(tool, *arguments, "--no-native-code", **options)
    assert (code, watch.loads(), "--no-native-code" in re.sub(r"\s", "", said + complaint)) == (status, [], True)


@pytest.mark.system
def test_a_guard_without_it_loads_none_and_does_not_know_the_order(watch, tmp_path):
    guard = [write_tool(tmp_path), "guard", "--state-dir=state", "--metrics=a.prom"]
    run_tool(*guard, launcher=watch.launcher, cwd=tmp_path)
    assert watch.loads()
    code, __, __ = run_tool(*guard, "--no-native-code", launcher=watch.launcher, cwd=tmp_path)
    assert (code, watch.loads()) == (0, [])
    assert '{part="order",verdict="unknown"} 1' in (tmp_path / "a.prom").read_text()


@pytest.mark.system
@pytest.mark.parametrize("playbook", [["audit"], ["remediate", "--check"]], ids=str)
def test_the_playbooks_load_none(ansible, watch, tmp_path, playbook):
    inventory = local_inventory(ansible, interpreter(tmp_path, watch.launcher))
    run = ansible.playbook(f"timekeeping.linux.{playbook[0]}", *playbook[1:], "-i", inventory, *OFF)
    assert (run.code, watch.loads(), reported(ansible)["errors"]) == (0, [], {}), run.output
    assert_no_more_is_claimed(reported(ansible)["facts"])


@pytest.mark.system
def test_a_host_whose_python_is_too_old_loads_none(ansible, watch, tmp_path):
    """The ctypes of Python 3.6 has libffi map one anonymous page as it is imported, as docs/security.md says."""
    inventory = local_inventory(ansible, interpreter(tmp_path, watch.launcher, matrix_bin("python-3.6") / "python"))
    run = ansible.playbook("timekeeping.linux.audit", "-i", inventory, *OFF, "-e", "clocksource_audit_benchmark=true")
    assert (run.code, [line for line in watch.loads() if "MAP_ANONYMOUS" not in line]) == (0, []), run.output
    assert_no_more_is_claimed(reported(ansible)["facts"])
    assert SETTING in reported(ansible)["errors"]["benchmark"]


@pytest.mark.system
@needs_x86
def test_slow_reads_are_still_proved(tmp_path):
    status, said, __ = run_tool(write_tool(tmp_path), "--no-native-code", "--json", launcher=without_vdso())
    assert status == 1
    assert_no_more_is_claimed(json.loads(said), "slow")


@pytest.mark.system
def test_without_seccomp_too_the_verdict_is_inferred_from_the_source(tmp_path):
    launcher = sandboxed("no-seccomp")
    facts = json.loads(run_tool(write_tool(tmp_path), "--no-native-code", "--json", launcher=launcher)[1])
    assert (facts["vdso"]["method"], facts["vdso"]["paths"]["CLOCK_MONOTONIC"]) == ("none", None)
    assert "was seen" not in facts["evidence"]
