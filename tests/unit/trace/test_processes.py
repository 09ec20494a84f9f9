import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root
from ansible_collections.timekeeping.linux.plugins.module_utils._trace.processes import Processes, unit_of


@pytest.mark.parametrize(
    ("cgroups", "unit"),
    [
        ("0::/system.slice/kafka.service", "kafka.service"),
        ("0::/system.slice/system-getty.slice/getty@tty1.service", "getty@tty1.service"),
        ("0::/user.slice/user-1000.slice/user@1000.service/app.slice/editor.scope", "user@1000.service"),
        ("0::/system.slice/docker-1f.scope/system.slice/inner.service", "docker-1f.scope"),
        ("0::/system.slice/containerd.service/pod.slice:cri-containerd:1f", "containerd.service"),
        ("0::/system.slice/_cpu.service", "cpu.service"),
        ("3:cpu,cpuacct:/other.service\n1:name=systemd:/system.slice/sshd.service\n0::/", "sshd.service"),
        ("3:cpu,cpuacct:/docker/1f", None),
        ("0::/", None),
        ("", None),
    ],
)
def test_unit_of(cgroups, unit):
    assert unit_of(cgroups) == unit


def add_process(root, pid, name, unit):
    directory = root / "proc" / str(pid)
    directory.mkdir(parents=True)
    (directory / "comm").write_bytes(name + b"\n")
    (directory / "cgroup").write_text(f"0::/system.slice/{unit}\n")
    return directory


@pytest.fixture
def processes(tmp_path):
    add_process(tmp_path, 1, b"systemd", "init.scope")
    add_process(tmp_path, 10, b"cron", "cron.service")
    return Processes(Root(str(tmp_path)))


def test_process_is_remembered_after_it_ends(processes, tmp_path):
    directory = add_process(tmp_path, 20, b"job\xff", "job.service")
    processes.note([20], {}, {})
    (directory / "comm").unlink()
    assert processes.identify(20) == ("job\ufffd", "job.service")


@pytest.mark.parametrize(
    ("names", "parents", "identity"),
    [
        ({30: "date"}, {30: 10}, ("date", "cron.service")),
        ({}, {30: 10}, ("cron", "cron.service")),
        ({29: "sh"}, {30: 29, 29: 10}, ("sh", "cron.service")),
        ({30: "oneshot"}, {30: 1}, ("oneshot", None)),
        ({}, {30: 29, 29: 30}, (None, None)),
        ({}, {}, (None, None)),
    ],
)
def test_process_that_was_already_gone(processes, names, parents, identity):
    processes.note([30], names, parents)
    assert processes.identify(30) == identity
