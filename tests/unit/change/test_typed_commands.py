"""The commands that the tool prints can be typed where they are read."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._front_end import Pod
from ansible_collections.timekeeping.linux.plugins.module_utils._tool.invocation import (
    program_words,
    remote_program_words,
)

from tests.support.simulator.engine import run_tool


@pytest.mark.parametrize(
    ("started_as", "needs_sudo", "expected"),
    [
        ("-", True, "python3 scripts/write_tool.py | ssh db1 sudo python3 -"),
        ("{here}/scripts/run_tool.py", True, "sudo scripts/timekeeping"),
        ("{here}/../bin/timekeeping", False, "timekeeping"),
        ("{here}/../bin/timekeeping", True, "sudo {top}/bin/timekeeping"),
        ("./timekeeping", False, "./timekeeping"),
        ("a copy", True, "sudo python3 './a copy'"),
    ],
)
def test_the_tool_is_named_as_it_was_started(tmp_path, monkeypatch, started_as, needs_sudo, expected):
    for name in ("bin/timekeeping", "here/timekeeping", "here/scripts/timekeeping"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch(0o755)
    (tmp_path / "here/a copy").touch()
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    words = program_words(started_as.format(here=tmp_path / "here"), needs_sudo, "db1")
    assert words == expected.format(top=tmp_path)


@pytest.mark.parametrize(
    ("started_as", "expected"),
    [
        ("-", "python3 scripts/write_tool.py | ssh HOST sudo python3 -"),
        ("scripts/run_tool.py", "python3 scripts/write_tool.py | ssh HOST sudo python3 -"),
        ("/opt/a tool", "cat '/opt/a tool' | ssh HOST sudo python3 -"),
    ],
)
def test_a_saved_host_need_not_have_the_tool(tmp_path, monkeypatch, started_as, expected):
    monkeypatch.chdir(tmp_path)
    assert remote_program_words(started_as) == expected


def test_a_deleted_directory_is_no_obstacle(tmp_path, monkeypatch):
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    assert program_words("/opt/tool", True, "db1") == "sudo python3 /opt/tool"


def test_a_pods_commands_name_the_way_to_its_node():
    pod = Pod("node 1")
    assert pod.audit == "kubectl -n timekeeping exec POD -- timekeeping check"
    assert pod.undo == "python3 scripts/write_tool.py | ssh 'node 1' sudo python3 - undo"
    assert pod.fix().startswith("kubectl apply -k deploy/kubernetes/act")
    assert pod.fix(persist=True).startswith("python3 scripts/write_tool.py | ssh 'node 1' sudo python3 - fix --persist")


def test_a_fix_ends_by_saying_how_to_undo_it(new_host, monkeypatch):
    monkeypatch.setattr("sys.argv", ["-"])
    last = run_tool(new_host(current="hpet"), "fix")[1].splitlines()[-1]
    assert (last.startswith("To undo it: python3 scripts/write_tool.py | ssh "), last.endswith("python3 - undo")) == (
        True,
        True,
    )
