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
    assert processes.identify(20) == ("job\ufffd", "job.service", None)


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
    assert processes.identify(30) == (*identity, None)


UID = "1d004291-0a1b-4c2d-91ff-6dba11b621e6"
ESCAPED_UID = UID.replace("-", "_")
STATIC_UID = "5f" * 16


@pytest.mark.parametrize(
    ("cgroup", "pod"),
    [
        (f"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{ESCAPED_UID}.slice/crio-1f.scope", "a/web"),
        (f"/kubepods.slice/kubepods-pod{ESCAPED_UID}.slice/cri-containerd-1f.scope", "a/web"),
        (f"/system.slice/containerd.service/kubepods-besteffort-pod{ESCAPED_UID}.slice:cri-containerd:1f", "a/web"),
        (f"/kubepods/burstable/pod{UID}/1f", "a/web"),
        (f"/kubepods/pod{STATIC_UID}/1f", "kube-system/etcd-node1"),
        (f"/kubepods/pod{UID.replace('1', '2')}/1f", UID.replace("1", "2")),
        (f"/machine.slice/libpod-{STATIC_UID}.scope", None),
    ],
)
def test_a_container_is_given_its_pod(processes, tmp_path, cgroup, pod):
    for name in (f"a_web_{UID}", f"kube-system_etcd-node1_{STATIC_UID}", "lost+found"):
        (tmp_path / "var/log/pods" / name).mkdir(parents=True)
    (add_process(tmp_path, 20, b"php", "") / "cgroup").write_text(f"0::{cgroup}\n")
    processes.note([21], {}, {21: 20})
    assert processes.identify(20).pod == processes.identify(21).pod == pod
