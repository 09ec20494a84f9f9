import errno

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.libc import NUMBERS
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root
from ansible_collections.timekeeping.linux.plugins.module_utils._trace.perf import SYSCALL_NUMBERS, open_failure
from ansible_collections.timekeeping.linux.plugins.module_utils._trace.tracepoints import clock_tracepoints


def make_tracefs(directory, **ids):
    (directory / "events").mkdir(parents=True)
    (directory / "events" / "header_page").write_text("field: u64 timestamp;\n")
    for name, number in ids.items():
        event = directory / "events" / "syscalls" / f"sys_enter_{name}"
        event.mkdir(parents=True)
        (event / "id").write_text(f"{number}\n")


def found(root):
    return [(tracepoint.id, tracepoint.cpu_time) for tracepoint in clock_tracepoints(Root(str(root)))]


@pytest.mark.parametrize("mount", ["sys/kernel/tracing", "sys/kernel/debug/tracing", "mnt/elsewhere"])
def test_finds_tracefs_where_it_is(tmp_path, mount):
    (tmp_path / "proc" / "self").mkdir(parents=True)
    (tmp_path / "proc" / "self" / "mounts").write_text("proc /proc proc rw 0 0\nnodev /mnt/elsewhere tracefs rw 0 0\n")
    make_tracefs(tmp_path / mount, clock_gettime=400, gettimeofday=380, time=384)
    assert found(tmp_path) == [(400, False), (400, True), (380, False), (384, False)]


def test_architecture_without_time(tmp_path):
    make_tracefs(tmp_path / "sys/kernel/tracing", clock_gettime=400, gettimeofday=380)
    assert found(tmp_path) == [(400, False), (400, True), (380, False)]


def test_tells_a_missing_mount_from_missing_tracepoints(tmp_path):
    with pytest.raises(TimekeepingError) as unmounted:
        found(tmp_path)
    make_tracefs(tmp_path / "sys/kernel/tracing")
    with pytest.raises(TimekeepingError) as bare:
        found(tmp_path)
    assert (unmounted.value.code, bare.value.code) == ("no_tracefs", "no_tracepoints")


@pytest.mark.parametrize(
    ("number", "code"), [(errno.EACCES, "needs_root"), (errno.EPERM, "needs_root"), (errno.ENOSYS, "no_tracepoints")]
)
def test_explains_why_the_kernel_refused(number, code):
    assert open_failure(number).code == code


def test_covers_every_architecture_that_is_measured():
    assert SYSCALL_NUMBERS.keys() == NUMBERS.keys()
