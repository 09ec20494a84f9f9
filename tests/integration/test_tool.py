"""The command-line tool. Here the guard only ever reports, into scratch paths."""

import gzip
import hashlib
import json
import os
import pty
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml
from ansible_collections.timekeeping.linux.plugins.module_utils._front_end import TOOL

from tests.support.controller import REPOSITORY, matrix_bin
from tests.support.hosts import BANNER, ON_HPET, WATCHDOG, info, write_files
from tests.support.measuring import interpreter, needs_root, needs_x86, with_clock, without_vdso
from tests.support.tool import run_tool, tool_bytes, write_tool

DEMOTED_LOG = f"{BANNER}\n[ 9.0] {WATCHDOG}\n[ 9.1] clocksource: Switched to clocksource hpet\n".encode()
JUMPS = b"[ 9.5] systemd-journald[1]: Time jumped backwards, rotating.\n" * 3
NOBODY = 65534


@pytest.fixture
def tool(tmp_path):
    return write_tool(tmp_path)


def on_terminal(*command, **environment):
    reader, terminal = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", **environment}
    subprocess.run(command, stdin=terminal, stdout=terminal, stderr=terminal, env=environment, check=False)
    output = os.read(reader, 1 << 16)
    os.close(reader)
    os.close(terminal)
    return output


def test_the_clone_and_the_file_answer_alike_and_write_nothing(tool, tmp_path):
    clone = tmp_path / "a clone"
    for part in ("plugins/module_utils", "scripts"):
        shutil.copytree(REPOSITORY / part, clone / part, ignore=shutil.ignore_patterns("__pycache__"))
    before = sorted(tmp_path.rglob("*"))
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    for program in (tool, clone / "scripts/timekeeping"):
        done = subprocess.run([program], capture_output=True, text=True, cwd=tmp_path, env=environment, check=False)
        assert (done.returncode, done.stderr) == (0, "")
        assert done.stdout.startswith(f"Clock reads are fast on {os.uname().nodename}.\n")
        assert "\033" not in done.stdout
    assert sorted(tmp_path.rglob("*")) == before


def test_its_facts_are_the_modules(tool, ansible):
    facts = json.loads(run_tool(tool, "check", "--json", "--for-ansible")[1])
    expected = ansible.module("clocksource_facts", {"checks": True})["ansible_facts"]["ansible_clocksource"]
    measured = {"gathered_at", "read_ns", "correctness"}
    assert {key: facts[key] for key in facts.keys() - measured} == {
        key: expected[key] for key in expected.keys() - measured
    }
    assert facts["correctness"]["warp_test"].keys() == expected["correctness"]["warp_test"].keys()


@pytest.mark.parametrize(
    ("options", "command"), [([], "timekeeping check"), (["--for-ansible"], "timekeeping.linux.audit")]
)
def test_its_advice_names_a_playbook_only_where_it_stands_in_for_the_module(tool, options, command):
    facts = json.loads(run_tool(tool, "check", "--json", "--no-checks", *options)[1])
    assert f"Run {command}" in facts["correctness"]["evidence"]


def test_every_core_writes_the_same_bytes(each_ansible, tmp_path):
    (place := tmp_path / "bin").mkdir()
    written = each_ansible.module("clocksource_tool", {"dest": str(place)})
    assert (written["changed"], written["checksum"]) == (True, hashlib.sha256(tool_bytes()).hexdigest())
    assert ((place / "timekeeping").read_bytes(), os.access(written["dest"], os.X_OK)) == (tool_bytes(), True)


def test_the_module_replaces_and_removes_only_the_tool(ansible, tool, tmp_path):
    assert not ansible.module("clocksource_tool", {"dest": str(tool)})["changed"]
    assert ansible.module("clocksource_tool", {"dest": str(tool), "state": "absent"})["changed"]
    assert not tool.exists()
    tool.write_text("mine\n")
    assert ansible.module("clocksource_tool", {"dest": str(tmp_path)})["code"] == "foreign_file"
    assert tool.read_text() == "mine\n"


def test_version_and_help(tool):
    version = yaml.safe_load((REPOSITORY / "galaxy.yml").read_text())["version"]
    assert run_tool(tool, "--version") == (0, f"timekeeping {version}\n", "")
    assert "dmesg | timekeeping explain -" in run_tool(tool, "--help")[1]


@pytest.mark.system
@pytest.mark.parametrize("version", ["3.6", "3.13"])
def test_every_command_runs_on_the_oldest_and_newest_python(tool, tmp_path, version):
    def run(*arguments, **options):
        return run_tool(tool, *arguments, python=matrix_bin(f"python-{version}") / "python", env={}, **options)

    assert run("check", "--benchmark", "--rate")[::2] == (0, "")
    assert 'timekeeping_speed_verdict{verdict="fast"} 1' in run("--prometheus")[1]
    assert json.loads(run("bench", "--json", "time")[1])["benchmarks"]["time"]["median_ns"] > 0
    assert json.loads(run("warp", "--json", "--source", "clock")[1])["handoffs"] > 0
    assert run("callers", "--duration", "0")[0] == 3
    assert run("explain", "-", stdin=DEMOTED_LOG.replace(b"watchdog", "watchdog \u00e9".encode()))[0] == 1
    for __ in range(2):
        assert run("guard", "--state-dir", tmp_path / "state", "--metrics", tmp_path / "a.prom")[::2] == (0, "")
    # What only a fault imports.
    load_all = f"import runpy, sys; tool = runpy.run_path({str(tool)!r}); sys.meta_path.insert(0, tool['Importer']())"
    load_all += "; [__import__(name) for name in tool['SOURCES'] if 'cffi' not in name]"
    subprocess.run([matrix_bin(f"python-{version}") / "python", "-I", "-S", "-c", load_all], check=True)


def test_it_can_be_piped_to_python():
    done = subprocess.run([sys.executable, "-", "--json"], input=tool_bytes(), capture_output=True, check=True)
    assert json.loads(done.stdout)["verdict"] == "fast"


@pytest.mark.system
@needs_x86
def test_slow_reads_exit_with_1(tool):
    status, said, __ = run_tool(tool, launcher=without_vdso())
    assert (status, said.split(" on ")[0]) == (1, "Clock reads are slow")


@pytest.mark.system
def test_a_clock_that_stands_still_exits_with_2(tool):
    status, said, __ = run_tool(tool, launcher=with_clock("frozen"))
    assert (status, "vdso_disagrees" in said) == (2, True)


@pytest.mark.parametrize("packing", [None, "gztar", "xztar", "zip"])
def test_explain_reads_a_sosreport_by_name_and_from_a_pipe(tool, tmp_path, packing):
    root = write_files(tmp_path / "sos/db7", ON_HPET | {"sos_commands/kernel/dmesg": DEMOTED_LOG})
    path = shutil.make_archive(tmp_path / "db7", packing, root.parent) if packing else root
    answers = [run_tool(tool, "explain", path, "--json")]
    answers += [run_tool(tool, "explain", "-", "--json", stdin=Path(path).read_bytes())] if packing else []
    for status, said, __ in answers:
        assert (status, json.loads(said)) == (1, info(root, front_end=TOOL))


@pytest.mark.parametrize(
    ("log", "status", "first_line"),
    [
        (DEMOTED_LOG, 1, "Clock reads are slow on standard input."),
        (gzip.compress(DEMOTED_LOG.decode().encode("utf-16")), 1, "Clock reads are slow on standard input."),
        (DEMOTED_LOG + JUMPS, 2, "Time is wrong on standard input."),
        (b"", 3, "No verdict on standard input."),
        (b"a shopping list\n", 3, "No verdict on standard input."),
    ],
    ids=["demoted", "packed", "wrong", "empty", "no log"],
)
def test_explain_exits_with_its_verdict(tool, log, status, first_line):
    answer = run_tool(tool, "explain", "-", stdin=log)
    assert (answer[0], answer[1].partition("\n")[0]) == (status, first_line)


def test_a_piped_log_is_explained_in_a_directory_that_was_deleted(tool, tmp_path):
    gone = tmp_path / "gone"
    gone.mkdir()
    status, said, __ = run_tool(tool, "explain", "-", stdin=DEMOTED_LOG, cwd=gone, preexec_fn=gone.rmdir)
    assert (status, said.partition("\n")[0]) == (1, "Clock reads are slow on standard input.")


def test_text_from_a_log_cannot_steer_the_terminal(tool):
    said = run_tool(tool, "explain", "-", stdin=DEMOTED_LOG.replace(b"watchdog\n", b"watchdog \x07\xe2\x80\xae!\n"))[1]
    assert ("watchdog" in said, said.replace("\n", "").isprintable()) == (True, True)


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["chekc"], "invalid choice"),
        (["--jsno"], "--help"),
        (["check", "--json", "--prometheus"], "not allowed"),
        (["explain", "missing.log"], "No such file"),
        (["explain", "/dev/null"], "pipe one in"),
        (["explain", "."], "not the root of a host"),
        (["bench", "CLOCK_FAST"], "CLOCK_MONOTONIC"),
        (["warp", "--duration", "nan"], "from 0.1 to"),
        (["warp", "--cpus", "60000"], "not online"),
        (["guard", "--every", "-1"], "from 0 to"),
        (["guard", "--state-dir", "timekeeping/state"], "Cannot write timekeeping/state"),
        (["guard", "--state-dir", "state", "--metrics", "missing/a.prom"], "Cannot write missing/a.prom"),
        (["guard", "--state-dir", "state", "--metrics", "state"], "not a regular file"),
    ],
    ids=str,
)
def test_bad_input_is_one_line_and_status_3(tool, tmp_path, arguments, told):
    status, __, complaint = run_tool(tool, *arguments, cwd=tmp_path)
    assert (status, complaint.count("\n"), told in complaint) == (3, 1, True), complaint


def test_output_that_cannot_be_written_is_status_3(tool):
    reader, writer = os.pipe()
    os.close(reader)
    with open("/dev/full", "wb") as full, open(writer, "wb") as closed:
        for output, told in ((full, b"No space left"), (closed, b"")):
            done = subprocess.run([tool, "--json"], stdout=output, stderr=subprocess.PIPE, check=False)
            assert (done.returncode, told in done.stderr, done.stderr.count(b"\n")) == (3, True, bool(told))


@pytest.mark.system
@needs_root
def test_without_root_it_checks_and_says_what_needs_root():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        os.chmod(directory, 0o755)
        options = {"python": "/usr/bin/python3", "user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": directory}
        tool = write_tool(Path(directory))
        assert run_tool(tool, **options)[0] == 0
        for arguments in (["callers"], ["guard", "--state-dir", "state"], ["guard", "--state-dir", ".", "--switch"]):
            status, __, complaint = run_tool(tool, *arguments, **options)
            assert (status, complaint.count("\n")) == (3, 1)
            assert "root" in complaint or "tracefs" in complaint


def test_colour_and_progress_are_only_for_a_terminal(tool):
    assert on_terminal(tool).count(b"\033[1;32mClock reads are fast") == 1
    assert b"\033[1;" not in on_terminal(tool, NO_COLOR="1")
    assert b"\r\x1b[KTiming the calls: " in on_terminal(tool, "bench", "--duration", "2", "time")
    assert b"Nothing is piped in" in on_terminal(tool, "explain", "-")


def test_one_round_of_the_guard_has_nothing_to_mail(tool, tmp_path):
    assert run_tool(tool, "guard", "--state-dir", tmp_path / "state", "--metrics", tmp_path / "a.prom") == (0, "", "")
    assert "timekeeping_guard_rounds_total 1\n" in (tmp_path / "a.prom").read_text()


def test_the_service_tells_systemd_of_each_round_and_outlasts_a_fault(tool, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{tmp_path.name}{os.getpid()}")
        manager.settimeout(60)
        command = [tool, "guard", "--every=0.1", "--state-dir", tmp_path, "--metrics", tmp_path / "late/a.prom"]
        environment = os.environ | {"NOTIFY_SOCKET": f"@{tmp_path.name}{os.getpid()}"}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as service:
            try:
                failing = [manager.recv(1000).decode() for __ in range(3)]
                (tmp_path / "late").mkdir()
                assert any(b"Failing" not in manager.recv(1000) for __ in range(20))
            finally:
                service.terminate()
            logged = service.stdout.read()
    assert all(message.startswith("READY=1\nWATCHDOG=1\nSTATUS=Failing: Cannot write") for message in failing)
    assert (logged.startswith("Reads on "), logged.count("Cannot write")) == (True, 1)


@pytest.mark.system
def test_a_3_6_host_is_audited_whole_and_its_text_stays_text(each_ansible, tmp_path):
    """The interpreter puts a template in the kernel's name. Under core 2.16 it must only pretend to be too old."""
    too_old = '[ "$2" = -I ] || { echo "SyntaxError: no"; exit 1; }; ' if each_ansible.core == "oldest" else ""
    script = f'{too_old}"$@" | sed "s/{os.uname().release}/{{{{ 6 * 7 }}}}/"'
    rename = ["bash", "-o", "pipefail", "-c", script, "bash"]
    python = interpreter(tmp_path, rename, matrix_bin("python-3.6") / "python")
    inventory = each_ansible.inventory(
        {"old": {"ansible_connection": "local", "ansible_python_interpreter": str(python)}}
    )
    run = each_ansible.playbook("timekeeping.linux.audit", "-i", inventory)
    host = json.loads((each_ansible.directory / "clock-report/report.json").read_text())["hosts"]["old"]
    assert (run.code, host["status"], host["facts"]["verdict"]) == (0, "ok", "fast"), run.output
    assert host["facts"]["platform"]["kernel"] == "{{ 6 * 7 }}"
    assert host["facts"]["correctness"]["warp_test"]["handoffs"] > 0
    assert host["benchmark"]["benchmarks"]["CLOCK_MONOTONIC"]["path"] == "vdso"

    old = {"ansible_connection": "local", "ansible_python_interpreter": str(python)}
    inventory = each_ansible.inventory({"old": old, "other": {"ansible_python_interpreter": "/no/such/python"}})
    gather = {"timekeeping.linux.clocksource_facts": {}, "delegate_to": "old"}
    run = each_ansible.playbook([{"hosts": "other", "gather_facts": False, "tasks": [gather]}], "-i", inventory)
    assert run.code == 0, run.output


@pytest.mark.parametrize(("name", "warns"), [("tcs", True), ("tsc", False)])
def test_a_source_that_no_kernel_has_gets_a_warning_in_an_image(ansible, tmp_path, name, warns):
    image = write_files(tmp_path / "image", {"etc/os-release": "ID=debian\n", "usr/lib/systemd/systemd": ""})
    task = {"timekeeping.linux.clocksource_service": {"name": name, "root": str(image)}}
    run = ansible.playbook([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}])
    assert (run.code, "Did you mean tsc?" in " ".join(run.output.split())) == (0, warns)
