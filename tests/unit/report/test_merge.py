"""Reading earlier reports: in pieces, packed, and as the first release wrote them."""

import csv
import gzip
import json
import re
import tracemalloc

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import (
    csv_file,
    json_file,
    json_stream,
    page,
    terminal,
)
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.baseline import read_baseline, to_compare
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.commands import Invocation
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.history import History
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.model import Report
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.packing import for_comparison, packed

from tests.support.controller import REPOSITORY
from tests.support.planned import planned_fleet
from tests.support.recorded import KINDS, NOW, callers, mixed_hosts, registered, report_of

FIRST_RELEASE = REPOSITORY / "tests/fixtures/first_release/reports"
SECOND_RELEASE = REPOSITORY / "tests/fixtures/second_release/reports"


def text_of(fleet):
    return "".join(json_file.render(report_of(fleet, group_by=["zone"])))


def merged(path, baseline=None):
    return Report(json_file.load(str(path), "file to merge", packed).hosts, NOW, Invocation("out"), baseline=baseline)


def test_packing_changes_no_output(tmp_path):
    fleet = dict(mixed_hosts(60)) | {kind: registered(kind) for kind in KINDS} | planned_fleet(tmp_path, 5)
    now, earlier = tmp_path / "now.json", tmp_path / "earlier.json"
    now.write_text(text_of(fleet))
    earlier.write_text(text_of(dict(mixed_hosts(60, seed=1))))
    whole = Report(json_file.load(str(now), "").hosts, NOW, Invocation("out"), None, json_file.load(str(earlier), ""))
    small = merged(now, json_file.load(str(earlier), "", for_comparison))
    assert whole.summary["cpu_cores_change"]["estimated"] > 0
    for render in (terminal.render, page.render, json_file.render, csv_file.render, csv_file.render_totals):
        assert "".join(render(small)) == "".join(render(whole))


def test_a_merged_host_takes_less_memory_than_its_text(tmp_path):
    (tmp_path / "old.json").write_text(text_of(dict(mixed_hosts(100))))
    merged(tmp_path / "old.json")  # so that no table of the interpreter grows below
    tracemalloc.start()
    report = merged(tmp_path / "old.json")
    kept, __ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(report.hosts) == 100
    assert kept < (tmp_path / "old.json").stat().st_size


@pytest.mark.parametrize("chunk", [1, 7, 4096])
@pytest.mark.parametrize(
    ("layout", "encoding"),
    [({}, "utf-8"), ({"indent": 2, "sort_keys": True}, "utf-8-sig"), ({"indent": "\t"}, "utf-16")],
)
def test_any_layout_reads_the_same_wherever_a_chunk_ends(tmp_path, monkeypatch, chunk, layout, encoding):
    text = text_of({'é\U0001f552"': registered("xen", __clocksource_callers=callers(1)), "b": registered("fast")})
    (tmp_path / "plain.json").write_text(text)
    expected = json_file.load(str(tmp_path / "plain.json"), "").hosts
    document = {"added_later": 12345.678e-2, **json.loads(text)}
    (tmp_path / "other.json").write_text(
        json.dumps(document, ensure_ascii=not layout, **layout), encoding, newline="\r\n"
    )
    monkeypatch.setattr(json_stream, "CHUNK_CHARACTERS", chunk)
    assert json_file.load(str(tmp_path / "other.json"), "").hosts == expected


@pytest.mark.parametrize(
    "damage", [lambda text: text[: text.rindex('    "b"')], lambda text: text[:-2], lambda text: text * 2]
)
def test_a_report_that_is_cut_short_or_doubled_is_refused(tmp_path, damage):
    (tmp_path / "old.json").write_text(damage(text_of({name: registered("xen") for name in "ab"})))
    with pytest.raises(TimekeepingError, match="is not JSON"):
        merged(tmp_path / "old.json")


@pytest.mark.parametrize(
    ("key", "number"),
    [
        *(("read_ns", number) for number in ("NaN", "Infinity", "1e999", "1e308", "9" * 400)),
        ("avoidable_cpu_cores", "-Infinity"),
        ("steal_percent", "NaN"),
    ],
)
def test_a_number_that_is_not_finite_is_refused_with_its_host(tmp_path, key, number):
    text = text_of({"a": registered("xen", __clocksource_callers=callers(1))})
    (tmp_path / "old.json").write_text(re.sub(f'"{key}":[0-9.]+', f'"{key}":{number}', text))
    with pytest.raises(TimekeepingError, match=r"The file to merge .*old.json is damaged at hosts\['a'\]"):
        merged(tmp_path / "old.json")


def test_only_the_reports_own_path_may_be_a_baseline_that_does_not_exist(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "out")
    others = (f"{tmp_path}/out", History(Invocation(f"{tmp_path}/out")), (), for_comparison)
    assert read_baseline(f"{tmp_path}/link/report.json", *others) == (None, [])
    with pytest.raises(TimekeepingError, match="cannot be read"):
        read_baseline(f"{tmp_path}/typo/report.json", *others)


def test_an_audit_of_the_first_release_merges_whole_and_keeps_its_columns():
    report = merged(FIRST_RELEASE / "audit.json")
    earlier, now = json.loads((FIRST_RELEASE / "audit.json").read_text()), json.loads("".join(json_file.render(report)))
    assert now["hosts"] == {name: host | {"groups": [], "variables": {}} for name, host in earlier["hosts"].items()}
    assert earlier["summary"].items() <= now["summary"].items()
    assert [(total.value, total.cpu_cores) for total in report.breakdowns[0].totals] == [("kafka.service", 1)]
    # Packed, since ansible-test allows no CRLF in a text file, and the fixture must stay as it was written.
    rows = list(csv.reader(gzip.decompress((FIRST_RELEASE / "audit.csv.gz").read_bytes()).decode().splitlines()))
    assert [row[: len(rows[0])] for row in csv.reader(csv_file.render(report))] == rows


def test_an_audit_of_the_first_release_is_a_baseline():
    baseline, __ = to_compare(json_file.load(str(FIRST_RELEASE / "audit.json"), "", for_comparison), ["bare"])
    fleet = {"kafka1": registered("fast", 25), "web1": registered("hpet"), "legacy1": registered("forced")}
    report = report_of(fleet, baseline=baseline)
    assert [(change["host"], change["kind"]) for change in report.changes] == [
        ("web1", "regressed"),
        *((name, "became_right") for name in ("kafka1", "legacy1", "web1")),  # that release did not judge the time
        ("kafka1", "fixed"),
    ]
    assert report.summary["cpu_cores_change"] == {"before": 0.5, "after": 0.02, "hosts": 1, "estimated": 1}


def test_a_refusal_in_a_plan_of_the_first_release_is_heeded():
    assert {host.name: host.fixable for host in merged(FIRST_RELEASE / "plan.json").hosts} == {
        "sound": True,
        "warped": False,
    }


@pytest.mark.parametrize("name", ["audit.json", "plan.json"])
def test_a_report_of_the_second_release_merges_whole(name):
    text = (SECOND_RELEASE / name).read_text()
    earlier = json.loads(text)
    for host in earlier["hosts"].values():
        for file in (host["result"] or {}).get("diff", ()):
            others = 4 if file["path"] == "/etc/kernel/cmdline" else 9  # an entry's other words count too
            count = f"# {others} other arguments hidden\n"
            file.update(before=count, after=f"clocksource=tsc tsc=reliable\n{count}")
    now = json.loads("".join(json_file.render(merged(SECOND_RELEASE / name))))
    assert (now["hosts"], now["totals"]) == (earlier["hosts"], earlier["totals"])
    # That release called the time right without a look at its offset.
    assert (earlier["summary"] | {"right": 0}).items() <= now["summary"].items()
