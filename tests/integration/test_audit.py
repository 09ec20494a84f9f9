"""The audit playbook, run for real. Slow sources are simulated, since this machine's is not ours to change."""

import csv
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.controller import REPOSITORY, matrix_bin
from tests.support.measuring import interpreter, needs_x86, without_vdso
from tests.support.recorded import HOSTILE, callers, registered, simulated_host

AUDIT = "timekeeping.linux.audit"
QUICK = ("-e", "clocksource_audit_benchmark=false")


def local(python=sys.executable):
    return {"ansible_connection": "local", "ansible_python_interpreter": str(python)}


def simulated(directory, kind, **results):
    answer = registered(kind)["__clocksource_facts"] | {"benchmark_error": "A simulated host has no costs."}
    return simulated_host(directory, kind, clocksource_facts=answer, **results)


@pytest.fixture
def down():
    """A host at a port that is ours and refuses every connection."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield {"ansible_host": "127.0.0.1", "ansible_port": closed.getsockname()[1]}


@pytest.fixture
def no_inventory(ansible, tmp_path):
    """The default inventory of whoever runs the tests must never be audited."""
    if os.path.exists("/etc/ansible/hosts"):
        pytest.skip("/etc/ansible/hosts exists")
    (tmp_path / "empty.cfg").touch()
    ansible.environment["ANSIBLE_CONFIG"] = str(tmp_path / "empty.cfg")


def hosts_of(ansible):
    return json.loads((ansible.directory / "clock-report" / "report.json").read_text())["hosts"]


def test_a_mixed_fleet_gives_the_right_rows(each_ansible, tmp_path, down):
    not_linux = {"skipped": True, "msg": "Not Linux: this host runs freebsd14."}
    fleet = {
        "switch": {**down, "ansible_connection": "ansible.netcommon.network_cli"},  # first, and lacks its plugin
        "here": local(),
        "xen": simulated(tmp_path, "xen", clock_callers_info=callers(0.5, HOSTILE)),
        "down": down,
        "bare": local("/nowhere/python3"),
        "bsd": simulated_host(tmp_path, "bsd", clocksource_facts=not_linux),
        "windows": {**down, "ansible_connection": "{{ 'win' ~ 'rm' }}"},
    }
    fleet["xen"]["clocksource_audit_callers"] = True
    each_ansible.environment["ANSIBLE_SHOW_CUSTOM_STATS"] = "1"
    run = each_ansible.playbook(AUDIT, "-i", each_ansible.inventory(fleet))
    assert run.code == 0, run.output

    hosts = hosts_of(each_ansible)
    assert {name: (host["status"], host["code"]) for name, host in hosts.items()} == {
        "here": ("ok", None),
        "xen": ("ok", None),
        "down": ("unreachable", "unreachable"),
        "bare": ("failed", "no_python"),
        "bsd": ("skipped", "not_linux"),
        "windows": ("skipped", "not_linux"),
        "switch": ("skipped", "not_linux"),
    }
    assert hosts["here"]["facts"]["platform"]["kernel"] == os.uname().release
    assert hosts["here"]["benchmark"]["benchmarks"]["CLOCK_MONOTONIC"]["median_ns"] > 0
    assert hosts["xen"]["callers"]["processes"][0]["name"] == HOSTILE
    assert list(hosts["xen"]["errors"]) == ["benchmark"]

    report = tmp_path / "clock-report"
    assert {row["host"] for row in csv.DictReader((report / "report.csv").read_text().splitlines())} == set(fleet)
    assert "xen" in (report / "fixable.txt").read_text().split()
    assert "CPU cores by service: kafka.service (0.50)" in run.output
    assert "clocksource_summary" in run.output.partition("CUSTOM STATS")[2]
    assert "changed=1" not in run.output


def test_a_limit_to_hosts_that_are_all_down_still_reports_under_check(each_ansible, tmp_path, down):
    inventory = each_ansible.inventory({"here": local(), "down1": down, "down2": down})
    run = each_ansible.playbook(AUDIT, "-i", inventory, "--limit", "down*", "--check")
    assert run.code == 0, run.output
    assert {name: host["status"] for name, host in hosts_of(each_ansible).items()} == dict.fromkeys(
        ["down1", "down2"], "unreachable"
    )

    nothing = each_ansible.command("ansible", "all", "-i", inventory, "-l", "@clock-report/fixable.txt", "--list-hosts")
    assert "no hosts to target" in nothing.output


@pytest.mark.usefixtures("no_inventory")
def test_with_no_inventory_it_audits_this_machine(ansible):
    run = ansible.playbook(AUDIT, *QUICK)
    [(name, host)] = hosts_of(ansible).items()
    assert (run.code, name, host["benchmark"]) == (0, "localhost", None)
    for words in (f"Clock reads are {host['facts']['verdict']} on localhost", "The clocksource is", "What to do:"):
        assert words in run.output


def test_a_hosts_name_stays_text(each_ansible, tmp_path):
    names = ["a{{ 6 * 7 }}", "=<b>\x1bc"]
    host = {**simulated(tmp_path, "xen"), "ansible_host": "127.0.0.1"}
    run = each_ansible.playbook(AUDIT, "-i", each_ansible.inventory(dict.fromkeys(names, host)), *QUICK)
    assert run.code == 0, run.output
    statuses = {name: host["status"] for name, host in hosts_of(each_ansible).items()}
    # Core 2.16 itself expands the braces in inventory_hostname, and then finds no such host.
    assert statuses == {names[0]: "failed" if each_ansible.core == "oldest" else "ok", names[1]: "ok"}
    summary = run.output[run.output.index("Clock reads are") : run.output.index("Report: ")]
    assert names[0] in summary
    assert "\x1b" not in summary


def assert_audits_nothing(ansible, *arguments):
    run = ansible.playbook(AUDIT, *arguments)
    assert run.code != 0
    assert "TASK" not in run.output
    assert not (ansible.directory / "clock-report").exists()
    return " ".join(run.output.split())


def test_a_mistyped_inventory_audits_nothing(each_ansible):
    assert "typo.ini does not exist" in assert_audits_nothing(each_ansible, "-i", "typo.ini", "--limit", "web")


@pytest.mark.parametrize(
    "arguments",
    [("-i", "empty.ini"), ("-i", ","), ("-i", ""), ("-i", "/etc/ansible/hosts"), ("-i", "localhost,", "-i", "typo")],
    ids=" ".join,
)
@pytest.mark.usefixtures("no_inventory")
def test_no_other_bad_inventory_audits_the_controller(ansible, tmp_path, arguments):
    (tmp_path / "empty.ini").write_text("[web]\n")
    assert "The inventory" in assert_audits_nothing(ansible, *arguments, "--limit", "localhost")


def test_a_mistyped_inventory_in_the_configuration_audits_nothing(ansible):
    ansible.environment["ANSIBLE_INVENTORY"] = "typo.ini"
    assert "typo.ini gave no hosts" in assert_audits_nothing(ansible)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("clocksource_report_dir=inventory.yml/out", "Cannot write the report"),
        ("clocksource_report_baseline=inventory.yml", "inventory.yml is not a report"),
        ("clocksource_report_group_by=rack;zone", "rack;zone is not one"),
        ("clocksource_audit_fail_on_slow=ture", "not a valid boolean"),
    ],
)
def test_a_bad_setting_fails_before_any_host_is_asked(ansible, setting, words):
    run = ansible.playbook(AUDIT, "-i", ansible.inventory({"a": local(), "b": local()}), "-e", setting)
    assert run.code != 0
    assert words in run.output
    assert "Gather the clocksource facts" not in run.output


def test_a_slow_host_fails_the_run_after_the_report_unless_it_is_muted(each_ansible, tmp_path):
    muted = {"accepted": "faster_source_available", "clocksource_ignore_findings": ["{{ accepted }}"]}
    inventory = each_ansible.inventory({"a": simulated(tmp_path, "xen") | muted, "b": simulated(tmp_path, "xen")})
    strict = ("-i", inventory, "-e", "clocksource_audit_fail_on_slow=true", *QUICK)

    assert each_ansible.playbook(AUDIT, *strict).code == 2
    assert [host["muted"] for host in hosts_of(each_ansible).values()] == [["faster_source_available"], []]
    assert (tmp_path / "clock-report" / "fixable.txt").read_text() == "b\n"

    run = each_ansible.playbook(AUDIT, *strict, "-l", "a")
    assert run.code == 0, run.output
    assert "Nothing changed since the baseline.\nNot compared: 1 host of the baseline" in run.output


def test_an_audit_compares_with_the_last_unless_that_is_turned_off_or_damaged(ansible, tmp_path):
    cron = ("-i", "inventory.yml")
    ansible.inventory({"a": simulated(tmp_path, "fast"), "retired": simulated(tmp_path, "fast")})
    first = ansible.playbook(AUDIT, *cron)
    assert (first.code, "There is no baseline yet." in first.output) == (0, True), first.output
    ansible.inventory({"a": simulated(tmp_path, "xen")})
    assert "1 became slow: a\n  1 not in this report: retired" in ansible.playbook(AUDIT, *cron).output
    assert "baseline." not in ansible.playbook(AUDIT, *cron, "-e", "clocksource_report_baseline=").output
    (tmp_path / "clock-report/report.json").write_text("{cut")
    run = ansible.playbook(AUDIT, *cron)
    assert (run.code, "[WARNING]: The earlier report" in run.output, list(hosts_of(ansible))) == (0, True, ["a"])


def test_only_the_variables_that_were_asked_for_enter_the_report_and_as_text(each_ansible, tmp_path):
    secret = "hunter2-secret"
    (tmp_path / "password").write_text("test")
    encrypt = (
        "encrypt_string",
        "--vault-password-file",
        "password",
        "--name",
        "token",
        "--output",
        "vaulted.yml",
        secret,
    )
    assert each_ansible.command("ansible-vault", *encrypt).code == 0
    shared = {"api_key": secret, "login": {"password": secret}, "broken": "{{ api_key | int + nowhere }}", "row": 7}
    from_host = registered("xen")["__clocksource_facts"]
    from_host["ansible_facts"]["reported"] = HOSTILE.replace("6 * 7", "api_key")
    host = simulated_host(tmp_path, "a", clocksource_facts=from_host)
    host |= {"rack": "r{{ row }}", "placement": {"zone": "eu-{{ row }}", "key": secret}}
    groups = {"g{{ 6 * 7 }}": {"hosts": {"a": None}}}
    each_ansible.inventory({"a": host | shared})
    each_ansible.write("groups.yml", groups)

    names = "rack,placement.zone,row,reported,login,token,broken,rakc"
    options = ("-e", "@vaulted.yml", "--vault-password-file", "password", "-e", f"clocksource_report_group_by={names}")
    run = each_ansible.playbook(AUDIT, "-i", "inventory.yml", "-i", "groups.yml", *options)
    assert run.code == 0, run.output
    entry = hosts_of(each_ansible)["a"]
    usable = {"rack": "r7", "placement.zone": "eu-7", "row": "7", "reported": from_host["ansible_facts"]["reported"]}
    assert (entry["groups"], entry["variables"]) == (list(groups), dict.fromkeys(names.split(",")) | usable)
    assert list(entry["errors"]) == ["value of login", "value of token", "value of broken"]
    assert "No host has a usable value of rakc" in run.output
    written = [path.read_text() for path in (tmp_path / "clock-report").rglob("*.*")]
    assert not any(secret in text for text in [run.output, *written])


def test_wrong_time_outranks_slow_reads_and_can_fail_the_run(each_ansible, tmp_path):
    inventory = each_ansible.inventory({"slow": simulated(tmp_path, "xen"), "wrong": simulated(tmp_path, "wrong")})
    assert each_ansible.playbook(AUDIT, "-i", inventory).code == 0
    run = each_ansible.playbook(AUDIT, "-i", inventory, "-e", "clocksource_audit_fail_on_wrong=true")
    assert (run.code, "Time is wrong on 1 of 2 hosts, and clock reads are slow on 1." in run.output) == (2, True)
    rows = csv.DictReader((tmp_path / "clock-report/report.csv").read_text().splitlines())
    assert [(row["host"], row["verdict"], row["correctness"], row["action"]) for row in rows] == [
        ("wrong", "fast", "wrong", "fall_back"),
        ("slow", "slow", "ok", "switch"),
    ]


def test_the_audit_is_one_module_run_with_the_checks(ansible):
    run = ansible.playbook(AUDIT, "-i", ansible.inventory({"here": local()}), "-vvv")
    host = hosts_of(ansible)["here"]
    assert run.output.count("Using module file") == 1
    assert (host["facts"]["correctness"]["verdict"] != "wrong", bool(host["benchmark"])) == (True, True)
    assert host["facts"]["correctness"]["warp_test"]["handoffs"] > 0


@pytest.mark.system
@needs_x86
def test_a_host_whose_reads_really_enter_the_kernel_is_slow(ansible, tmp_path):
    inventory = ansible.inventory({"hidden": local(interpreter(tmp_path, without_vdso()))})
    run = ansible.playbook(AUDIT, "-i", inventory, "-e", "clocksource_audit_fail_on_slow=true")
    assert run.code == 2
    assert "Clock reads are slow on hidden." in run.output
    assert hosts_of(ansible)["hidden"]["benchmark"]["benchmarks"]["CLOCK_MONOTONIC"]["path"] == "syscall"


@pytest.mark.system
def test_python_3_6_is_audited_under_every_core_and_2_7_is_named(each_ansible):
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    python2 = next(pyenv.glob("versions/2.7*/bin/python"), None) or shutil.which("python2.7")
    if not python2:
        pytest.skip("Python 2.7 is neither in pyenv nor on PATH")
    inventory = each_ansible.inventory({"2.7": local(python2), "3.6": local(matrix_bin("python-3.6") / "python")})
    assert each_ansible.playbook(AUDIT, "-i", inventory, *QUICK).code == 0
    assert {name: host["code"] for name, host in hosts_of(each_ansible).items()} == {
        "2.7": "no_python",
        "3.6": None,
    }


@pytest.mark.system
@pytest.mark.parametrize("way", ["tarball", "git"])
@pytest.mark.usefixtures("no_inventory")
def test_it_runs_installed_outside_the_checkout(ansible, tmp_path, way):
    source = tmp_path / "source"
    if way == "tarball":
        build = [REPOSITORY / "scripts/build", "--repository", "https://example.invalid/clocks", "--output", tmp_path]
        subprocess.run(build, stdin=subprocess.DEVNULL, check=True)
        [package] = tmp_path.glob("timekeeping-linux-*.tar.gz")
    else:
        shutil.copytree(REPOSITORY, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "clock-report"))
        git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Snapshot"]):
            subprocess.run([*git, *step], check=True)
        package = f"git+file://{source}"

    ansible.environment["ANSIBLE_COLLECTIONS_PATH"] = str(tmp_path / "installed")
    install = ansible.command("ansible-galaxy", "collection", "install", "--offline", package)
    assert install.code == 0, install.output
    shutil.rmtree(source, ignore_errors=True)

    run = ansible.playbook(AUDIT)
    assert run.code == 0, run.output
    assert hosts_of(ansible)["localhost"]["benchmark"]["benchmarks"]
    assert (tmp_path / "installed/ansible_collections/timekeeping/linux/docs/prometheus/clocksource.rules.yml").exists()


@pytest.mark.parametrize("check", ["wrong", "slow"])
def test_a_check_fails_if_no_host_gave_facts(ansible, check):
    inventory = ansible.inventory({"bare": {"ansible_connection": "local", "ansible_python_interpreter": "/nowhere"}})
    run = ansible.playbook(AUDIT, "-i", inventory, "-e", f"clocksource_audit_fail_on_{check}=true")
    assert (run.code, "No host gave facts" in run.output) == (2, True), run.output
