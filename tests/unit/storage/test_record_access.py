"""An audit without root must be able to read the role's records, or else say truly why it cannot."""

import errno
import os
import stat

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._boot.editor import edit_arguments
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import Fallback
from ansible_collections.timekeeping.linux.plugins.module_utils._record.writing import update
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root
from ansible_collections.timekeeping.linux.plugins.module_utils._storage import record

from tests.support import boot, hosts


@pytest.fixture
def strict_umask():
    earlier = os.umask(0o077)
    yield
    os.umask(earlier)


WRITERS = {
    "kernel_args.json": lambda root: edit_arguments(boot.live(root), boot.TSC, []),
    "record.json": lambda root: update(Root(str(root)), fallback=Fallback("code", "reason", "at")),
}


@pytest.mark.parametrize(("name", "mode"), [("record.json", 0o644), ("kernel_args.json", 0o600)])
def test_the_umask_does_not_decide_who_can_read_a_record(tmp_path, strict_umask, name, mode):
    root = boot.Host(tmp_path).root
    WRITERS[name](root)
    paths = ("var", "var/lib", "var/lib/timekeeping", f"var/lib/timekeeping/{name}")
    assert [stat.S_IMODE((root / path).stat().st_mode) for path in paths] == [0o755, 0o755, 0o755, mode]


def test_a_directory_that_only_root_may_enter_is_not_called_damaged(tmp_path, monkeypatch):
    """The first release made such directories. The tests may run as root, so the denial is imitated."""

    def deny(path):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)

    (hosts.write_files(tmp_path, hosts.ON_HPET) / "var/lib/timekeeping").mkdir(parents=True)
    monkeypatch.setattr(record, "open_regular", deny)
    findings = {finding["code"]: finding for finding in hosts.info(tmp_path)["findings"]}
    assert "record_unreadable" not in findings
    assert findings["records_need_root"]["severity"] == "info"
    assert f"{tmp_path}/var/lib/timekeeping/" in findings["records_need_root"]["message"]
