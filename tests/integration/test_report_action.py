"""clocksource_report in other plays than the audit."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.support.controller import REPOSITORY
from tests.support.hosts import BANNER, WARP, load_case, write_files
from tests.support.recorded import CASES, HOSTILE, facts, mixed_fleet, publish, registered, replay, report_of, result

FIRST_RELEASE = REPOSITORY / "tests/fixtures/first_release/role/report.json"


def play(*reports, hosts="all", first=(), **keywords):
    tasks = [{"timekeeping.linux.clocksource_report": options, "run_once": True} for options in reports]
    return [{"hosts": hosts, "gather_facts": False, "tasks": [*first, *tasks], **keywords}]


def load(directory):
    return json.loads((directory / "report.json").read_text())


def test_in_a_users_own_play_no_host_goes_missing(ansible, tmp_path):
    pythons = {"here": sys.executable, "bare": "/nowhere/python3"}
    inventory = ansible.inventory({name: {"ansible_python_interpreter": python} for name, python in pythons.items()})
    plays = play({}, first=[{"timekeeping.linux.clocksource_facts": {}}], connection="local")
    ansible.playbook(plays, "-i", inventory)
    hosts = load(tmp_path / "clock-report")["hosts"]
    assert {name: host["status"] for name, host in hosts.items()} == {"here": "ok", "bare": "failed"}


def test_a_plays_variable_mutes_every_host(ansible, tmp_path):
    inventory = replay(ansible, {"a": registered("hpet"), "b": registered("hpet"), "c": registered("xen")})
    ansible.playbook(play({}, vars={"clocksource_ignore_findings": "tsc_demoted, unproven"}), "-i", inventory)
    summary = load(tmp_path / "clock-report")["summary"]
    assert (summary["slow"], summary["muted"], summary["slow_unmuted"]) == (3, 2, 1)


def test_a_broken_mute_list_costs_no_report(ansible, tmp_path):
    inventory = replay(ansible, {"a": registered("xen"), "b": registered("xen", clocksource_ignore_findings={"a": 1})})
    run = ansible.playbook(play({}), "-i", inventory)
    assert "clocksource_ignore_findings must be a list" in run.output
    assert load(tmp_path / "clock-report")["summary"]["slow_unmuted"] == 2


def test_slices_merge_in_a_command_of_their_own(ansible, tmp_path):
    inventory = replay(ansible, {"a": registered("xen"), "b": registered("fast")})
    ansible.playbook(play({"dest": "one"}, hosts="a") + play({"dest": "two"}, hosts="b"), "-i", inventory)
    merge = ("-m", "timekeeping.linux.clocksource_report", "-a", "dest=all merge=one/report.json,two/report.json")
    run = ansible.command("ansible", "localhost", *merge)
    assert "slow on 1 of 2 hosts" in run.output
    assert load(tmp_path / "all")["hosts"] == load(tmp_path / "one")["hosts"] | load(tmp_path / "two")["hosts"]


def test_two_merges_into_one_report_at_once_keep_every_host(ansible, tmp_path):
    hosts = list(mixed_fleet(700).items())
    for name, part in {"all": hosts[:300], "one": hosts[300:500], "two": hosts[500:]}.items():
        publish(report_of(dict(part)), tmp_path / name)

    def merge(name):
        options = f"dest=all merge=all/report.json,{name}/report.json"
        return ansible.command("ansible", "localhost", "-m", "timekeeping.linux.clocksource_report", "-a", options).code

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(merge, ["one", "two"])) == [0, 0]
    assert len(load(tmp_path / "all")["hosts"]) == 700


def test_a_rollout_is_stored_whole_and_a_checkpoint_is_quiet(each_ansible, tmp_path):
    outcome = result(reason=HOSTILE)
    inventory = replay(each_ansible, {"a": registered("fast", clocksource_result=outcome)})
    rollout = {"kind": "remediate", "check_mode": False, "state": "running", "batches": [["a"]], "stopped_by": []}
    rollout |= {"command": "ansible-playbook", "planned_against_done": [{"host": "a", "done": "changed"}]}
    reports = {"dest": "checked", "validate_only": True, "baseline": None}, {"rollout": rollout, "quiet": True}
    run = each_ansible.playbook(play(*reports), "-i", inventory)
    assert run.code == 0, run.output
    assert "Rollout" not in run.output
    assert not (tmp_path / "checked" / "report.json").exists()
    report = load(tmp_path / "clock-report")
    assert {key: value for key, value in report["rollout"].items() if value is not None} == rollout
    assert (report["hosts"]["a"]["result"], report["hosts"]["a"]["batch"]) == (outcome, 1)


def test_facts_from_a_cache_keep_their_own_time(ansible, tmp_path):
    gathered = {"old": {"gathered_at": "2020-01-01T00:00:00Z"}, "ahead": {"gathered_at": "2999-01-01T00:00:00Z"}}
    first_release = json.loads(FIRST_RELEASE.read_text())["hosts"]["switched"]["facts"]
    cached = {name: facts("xen") | time for name, time in gathered.items()} | {"undated": first_release}
    inventory = ansible.inventory({name: {"cached": record} for name, record in cached.items()})
    fill = {"ansible.builtin.set_fact": {"ansible_clocksource": "{{ cached }}", "cacheable": True}}
    ansible.environment.update(ANSIBLE_CACHE_PLUGIN="jsonfile", ANSIBLE_CACHE_PLUGIN_CONNECTION=str(tmp_path / "cache"))
    ansible.playbook(play(first=[fill]), "-i", inventory)
    run = ansible.playbook(play({}), "-i", inventory)
    report = load(tmp_path / "clock-report")
    assert {name: host["audited_at"] for name, host in report["hosts"].items()} == {
        "old": "2020-01-01T00:00:00Z",
        "ahead": report["generated_at"],
        "undated": None,
    }
    assert "The facts of 2 hosts were gathered before this run" in run.output


def test_a_report_of_the_first_release_serves_as_a_baseline_and_in_a_merge(ansible, tmp_path):
    inventory = replay(ansible, {"switched": registered("hpet")})
    run = ansible.playbook(play({"baseline": str(FIRST_RELEASE), "merge": [str(FIRST_RELEASE)]}), "-i", inventory)
    report, earlier = load(tmp_path / "clock-report"), json.loads(FIRST_RELEASE.read_text())
    for file, old in zip(*(each["hosts"]["rebooted"]["result"]["diff"] for each in (report, earlier)), strict=True):
        assert ("clocksource=tsc" in file["after"], "root=" in file["after"]) == (True, False)
        old.update(before=file["before"], after=file["after"])
    assert report["hosts"].keys() == earlier["hosts"].keys(), run.output
    assert report["hosts"]["rebooted"] == earlier["hosts"]["rebooted"] | {"groups": [], "variables": {}}
    assert report["baseline"]["generated_at"] == earlier["generated_at"]


def test_saved_hosts_are_rows(ansible, tmp_path):
    write_files(tmp_path / "sos", load_case(CASES / "ec2-xen-hvm.yml")["files"])
    shutil.make_archive(tmp_path / "db7", "xztar", tmp_path, "sos")
    (tmp_path / "web1.log").write_text(f"{BANNER}\n[ 1.0] {WARP}\n[ 1.1] clocksource: Switched to clocksource hpet\n")
    options = "saved=db7.tar.xz,missing.tar.xz saved_logs=web1.log"
    run = ansible.command("ansible", "localhost", "-m", "timekeeping.linux.clocksource_report", "-a", options)
    hosts = load(tmp_path / "clock-report")["hosts"]
    assert {name: host["code"] or host["facts"]["advice"]["code"] for name, host in hosts.items()} == {
        "db7.tar.xz": "faster_source_available",
        "web1.log": "tsc_out_of_sync",
        "missing.tar.xz": "saved_unreadable",
    }, run.output
    assert ((tmp_path / "clock-report/fixable.txt").read_text(), "--limit" in run.output) == ("!all\n", False)
