"""A report that release 2.0.0 wrote, of a slow host whose clock is also 90 s ahead, among others."""

import json

from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import json_file
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.commands import Invocation
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.model import Report
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.packing import for_comparison, packed

from tests.support.controller import REPOSITORY
from tests.support.recorded import NOW, UNREACHABLE, audited, registered, report_of

PATH = REPOSITORY / "tests/fixtures/third_release/reports/two_causes.json"


def test_it_merges_whole_and_the_wrong_offset_gets_its_own_advice():
    report = Report(json_file.load(str(PATH), "file to merge", packed).hosts, NOW, Invocation("out"))
    earlier, now = json.loads(PATH.read_text()), json.loads("".join(json_file.render(report)))
    assert (now["hosts"], now["totals"]) == (earlier["hosts"], earlier["totals"])
    earlier["summary"]["causes"]["clock_offset_wrong"] = 1
    assert earlier["summary"].items() <= now["summary"].items()
    assert now["summary"]["watched_by"]["unknown"] == 1  # that release did not say

    offset, reads, __ = report.causes
    assert (offset.names, "chronyc makestep" in offset.summary) == (["db3"], True)
    assert (reads.names, reads.advice.settings) == (["db3", "db1"], {})


def test_an_upgrade_alone_is_no_change():
    fleet = {"db1": registered("xen"), "db3": audited("xen", ahead_s=90.0), "web1": registered("fast")}
    baseline = json_file.load(str(PATH), "baseline", for_comparison)
    assert report_of(fleet | {"down": {"__clocksource_facts": UNREACHABLE}}, baseline=baseline).changes == []
