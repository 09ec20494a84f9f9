import os
import tracemalloc

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.module_utils._host.container import detect_container
from ansible_collections.timekeeping.linux.plugins.module_utils._host.managers import read_managers
from ansible_collections.timekeeping.linux.plugins.module_utils._host.sources import CURRENT
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root

from tests.support.hosts import BANNER, CASES, ON_HPET, WATCHDOG, codes, info, load_case, lookup, write_files


@pytest.mark.parametrize(
    ("line_end", "encoding"),
    [
        ("\n", "utf-8"),
        ("\r\n", "utf-8-sig"),
        ("\r", "latin-1"),
        ("\r\n", "utf-16"),
        ("\n", "utf-16-be"),
        ("\n", "utf-32"),
    ],
    ids=["lf", "crlf-bom", "cr", "utf-16", "utf-16-no-bom", "utf-32"],
)
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case(path, line_end, encoding, tmp_path):
    case = load_case(path)
    files = {name: text.replace("\n", line_end).encode(encoding) for name, text in case["files"].items()}
    record = info(write_files(tmp_path, files))
    expected = case["expect"]
    wanted, unwanted = expected.pop("findings", None), expected.pop("not_findings", [])
    assert {key: lookup(record, key) for key in expected} == expected
    assert set(wanted or []) <= set(codes(record))
    assert not set(unwanted) & set(codes(record))
    assert wanted != [] or not codes(record)


def test_a_mounted_disk_is_unknown_and_takes_nothing_from_this_machine(tmp_path):
    record = info(write_files(tmp_path, {"etc/os-release": "ID=debian\n"}))
    assert record["verdict"] == "unknown"
    assert [record[key] for key in ("current", "available", "at_boot", "boot_args", "read_ns")] == [None] * 5
    unknown = ["architecture", "kernel", "hypervisor", "cpus", "cpus_offline", "node"]
    assert record["platform"] == {**dict.fromkeys(unknown), "container": False, "runs_guests": None}
    assert record["tsc"]["state"] is None
    assert codes(record) == ["unproven", "log_incomplete", "no_clocksource"]


@pytest.mark.parametrize("target", ["/proc/cmdline", "../../../../../../../../proc/cmdline", "cmdline"])
def test_no_symlink_leads_out_of_the_root(target, tmp_path):
    write_files(tmp_path, ON_HPET)
    (tmp_path / "proc/cmdline").symlink_to(target)
    assert info(tmp_path)["boot_args"] is None


@pytest.mark.parametrize("target", ["../../devices/virtual/dmi/real", "/sys/devices/virtual/dmi/real"])
def test_symlinks_inside_the_root_work(target, tmp_path):
    write_files(tmp_path, {**ON_HPET, "sys/devices/virtual/dmi/real/sys_vendor": "VMware, Inc.\n"})
    (tmp_path / "sys/class/dmi").mkdir(parents=True)
    (tmp_path / "sys/class/dmi/id").symlink_to(target)
    assert info(tmp_path)["platform"]["hypervisor"] == "vmware"


def test_a_named_log_inside_the_root_cannot_lead_out(tmp_path):
    root = write_files(tmp_path / "root", ON_HPET)
    write_files(tmp_path, {"outside.log": BANNER})
    (root / "dmesg").symlink_to(tmp_path / "outside.log")
    with pytest.raises(TimekeepingError, match="Cannot read kernel_log"):
        info(root, root / "dmesg")
    assert info(root, tmp_path / "outside.log")["kernel_log"]["complete"]


def test_a_fifo_is_not_waited_for(tmp_path):
    write_files(tmp_path, ON_HPET)
    os.mkfifo(tmp_path / "proc/cmdline")
    assert info(tmp_path)["boot_args"] is None


def test_which_log_is_read(tmp_path):
    write_files(tmp_path, {**ON_HPET, "var/log/dmesg": BANNER, "sos_commands/kernel/dmesg": "", "saved": BANNER})
    assert info(tmp_path)["kernel_log"]["source"] == "var/log/dmesg"
    write_files(tmp_path, {"sos_commands/kernel/dmesg": BANNER})
    assert info(tmp_path)["kernel_log"]["source"] == "sos_commands/kernel/dmesg"
    assert info(tmp_path, "saved")["kernel_log"]["source"] == "saved"


def test_a_boot_log_left_by_another_kernel_is_no_evidence(tmp_path):
    files = {"proc/sys/kernel/osrelease": "6.6.0\n", "var/log/dmesg": f"{BANNER}\n{WATCHDOG}\n"}
    record = info(write_files(tmp_path, {**ON_HPET, **files}))
    assert (record["kernel_log"]["events"], record["advice"]["action"]) == ([], "measure")


def test_a_wrong_root_is_refused_with_the_way_out(tmp_path):
    with pytest.raises(TimekeepingError, match="not a directory"):
        info(tmp_path / "sosreport.tar.xz")
    write_files(tmp_path / "sosreport-db7", ON_HPET)
    with pytest.raises(TimekeepingError, match=r"not the root of a host.*Did you mean .*sosreport-db7"):
        info(tmp_path)


def test_a_host_named_after_an_architecture(tmp_path):
    uname = "Linux aarch64-builder 6.1.0 #1 SMP x86_64 GNU/Linux\n"
    record = info(write_files(tmp_path, {**ON_HPET, "sos_commands/kernel/uname_-a": uname}))
    assert (record["platform"]["architecture"], record["platform"]["kernel"]) == ("x86_64", "6.1.0")


def test_a_damaged_record_is_a_finding(tmp_path):
    assert "record_unreadable" in codes(
        info(write_files(tmp_path, {**ON_HPET, "var/lib/timekeeping/clocksource.json": "{"}))
    )


NODE_MOUNT = "25 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
HOST_PID = {"proc/1/cgroup": "0::/init.scope\n", "proc/1/mountinfo": NODE_MOUNT}
SETS_TSC = f"[sysfs]\n/{CURRENT}=tsc\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"etc/tuned/db/tuned.conf": SETS_TSC}, [("tuned", "tsc")]),
        ({"etc/tuned/db/tuned.conf": f"[sysfs]\n#/{CURRENT}=tsc\n"}, []),
        ({"etc/tuned/idle/tuned.conf": SETS_TSC}, []),
        (
            {"etc/tuned/db/tuned.conf": "[main]\ninclude=db\n", "usr/lib/tuned/db/tuned.conf": SETS_TSC},
            [("tuned", "tsc")],
        ),
        ({"etc/tuned/db/tuned.conf": "[main]\ninclude=db\n"}, []),
        ({"etc/tuned/profiles/db/tuned.conf": "[bootloader]\ncmdline_x=+clocksource=hpet a\n"}, [("tuned", "hpet")]),
        ({"etc/tuned/db/tuned.conf": "[bootloader]\ncmdline_x=-quiet clocksource=hpet\n"}, []),
        ({"etc/tuned/db/tuned.conf": "[bootloader]\ncmdline=clocksource=tsc\ncmdline_x=-clocksource=tsc\n"}, []),
        (
            {
                "etc/tuned/db/tuned.conf": "[main]\ninclude=a\n[sysfs]\nenabled=false\n",
                "etc/tuned/a/tuned.conf": SETS_TSC,
            },
            [],
        ),
        (
            {"etc/tuned/db/tuned.conf": "[variables]\nc=hpet\n[bootloader]\ncmdline=clocksource=${c}\n"},
            [("tuned", "hpet")],
        ),
        ({"etc/tuned/db/tuned.conf": "[bootloader]\ncmdline=clocksource=${unset}\n"}, []),
        ({"etc/systemd/system/multi-user.target.wants/configure-clocksource.service": ""}, [("eks", "tsc")]),
        ({"etc/systemd/system/configure-clocksource.service": ""}, []),
        ({"etc/redpanda/redpanda.yaml": "rpk:\n  tune_clocksource: true\n"}, [("rpk", None)]),
        ({"etc/redpanda/redpanda.yaml": "rpk:\n  tune_clocksource: false\n"}, []),
        (
            {"etc/scylla.d/perftune.yaml": "tune_clock: true\n", "etc/default/scylla-server": "SET_CLOCKSOURCE=yes\n"},
            [("perftune", None)],
        ),
    ],
)
def test_other_tools_that_own_the_setting(files, expected, tmp_path):
    assert read_managers(Root(str(write_files(tmp_path, {"etc/tuned/active_profile": "db\n", **files})))) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, None),
        ({".dockerenv": ""}, "docker"),
        ({".dockerenv": "", "run/systemd/system/x": ""}, None),
        ({"run/systemd/container": "lxc\n", "run/systemd/system/x": ""}, "lxc"),
        ({"run/.containerenv": ""}, "podman"),
        ({"proc/1/environ": "PATH=/bin\0KUBERNETES_SERVICE_HOST=x\0"}, "kubernetes"),
        ({"proc/1/cgroup": "0::/kubepods/burstable/pod1\n"}, "kubepods"),
        ({"proc/1/cgroup": "0::/init.scope\n"}, None),
        ({**HOST_PID, "proc/self/environ": "KUBERNETES_SERVICE_HOST=x\0"}, "kubernetes"),
        ({**HOST_PID, "proc/self/cgroup": "0::/kubepods.slice/pod1\n"}, "kubepods"),
        ({**HOST_PID, "proc/self/mountinfo": "9 8 0:77 / / rw - overlay overlay rw\n"}, "other"),
        ({**HOST_PID, "proc/self/mountinfo": NODE_MOUNT, "proc/self/cgroup": "0::/kubepods.slice/pod1\n"}, None),
    ],
)
def test_containers(files, expected, tmp_path):
    assert detect_container(Root(str(write_files(tmp_path, files)))) == expected


def test_a_command_line_that_no_kernel_takes_is_refused_in_little_memory(tmp_path):
    write_files(tmp_path, {**ON_HPET, "proc/cmdline": "x" * 10_000_000})
    tracemalloc.start()
    with pytest.raises(TimekeepingError, match=r"10,000,000 characters.*proc/cmdline"):
        info(tmp_path)
    __, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100_000_000
