"""Finds what changed since an earlier report."""

from collections.abc import Iterable, Mapping

from ...module_utils._display.text import cores, nanoseconds, printable
from .host import ReportHost
from .records import Record
from .savings import UNKNOWN, CoresChange

KINDS = {
    "became_wrong": "now with wrong time",
    "regressed": "became slow",
    "became_unknown": "no longer known to have the right time",
    "became_right": "now with the right time",
    "fixed": "became fast",
    "changed": "changed otherwise",
    "new": "new",
    "missing": "not in this report",
}


def compare(
    baseline: Iterable[ReportHost], hosts: Iterable[ReportHost], spent: Mapping[str, CoresChange]
) -> list[Record]:
    """Returns one entry for each change, worst first.

    A different cost of a read does not count as a change, since that figure is noisy.
    """
    earlier = {host.name: host for host in baseline}
    later = {host.name: host for host in hosts}
    changes: list[Record] = []
    for name in sorted(earlier.keys() | later.keys()):
        if kinds := _kinds(earlier.get(name), later.get(name)):
            change = spent.get(name, UNKNOWN)
            before = _snapshot(earlier.get(name), change.before)
            after = _snapshot(later.get(name), change.after)
            changes += [{"host": name, "kind": kind, "before": before, "after": after} for kind in kinds]
    return sorted(changes, key=lambda change: (list(KINDS).index(change["kind"]), -_most_cores(change)))


def describe(snapshot: Record | None) -> str:
    """Returns a snapshot of a host as text, such as `slow on xen, 596 ns`.

    The snapshot comes from a comparison or from a rollout's result.
    """
    if not snapshot:
        return "-"
    verdict = snapshot.get("verdict") or "unknown"
    text = verdict
    if snapshot.get("current"):
        text += f" on {snapshot['current']}"
    if snapshot.get("read_ns") is not None:
        text += f", {nanoseconds(snapshot['read_ns'])}"
    if snapshot.get("cpu_cores") is not None:
        text += f", {cores(snapshot['cpu_cores'])}"
        if verdict == "fast":
            text += " by estimate"
    if snapshot.get("correctness") in ("unknown", "wrong"):
        text += f", time {snapshot['correctness']}"
    if snapshot.get("watched_by"):
        text += f", watched by {snapshot['watched_by']}"
    if causes := [snapshot[key] for key in ("cause", "also") if snapshot.get(key) not in (None, verdict)]:
        text += f" ({', '.join(causes)})"
    return printable(text)


def _snapshot(host: ReportHost | None, cpu_cores: float | None) -> Record | None:
    if host is None:
        return None
    return {
        "state": host.state,
        "verdict": host.speed,
        "current": host.current,
        "cause": host.cause,
        "also": host.advice.also and host.advice.also.code,
        "read_ns": host.read_ns,
        "correctness": host.time,
        "watched_by": _known_watcher(host),
        "cpu_cores": host.slow_cores if cpu_cores is None else cpu_cores,
    }


def _most_cores(change: Record) -> float:
    return max((change[moment] or {}).get("cpu_cores") or 0.0 for moment in ("before", "after"))


def _kinds(before: ReportHost | None, after: ReportHost | None) -> list[str]:
    """Returns the KINDS of change on a host: at most one for its time, and one for its reads."""
    if before is None:
        return ["new"]
    if after is None:
        return ["missing"]
    kinds = (_change_of_time(before, after), _change_of_reads(before, after))
    return list(dict.fromkeys(filter(None, kinds)))


def _change_of_time(before: ReportHost, after: ReportHost) -> str | None:
    if after.time == "wrong" and before.time != "wrong":
        return "became_wrong"
    if after.time == "ok" and before.time in ("wrong", "unknown"):
        return "became_right"
    if after.time == "unknown" and before.time == "ok":
        return "became_unknown"
    return "changed" if before.time_cause != after.time_cause else None


def _change_of_reads(before: ReportHost, after: ReportHost) -> str | None:
    if (before.speed, after.speed) == ("fast", "slow"):
        return "regressed"
    if (before.speed, after.speed) == ("slow", "fast"):
        return "fixed"
    differs = (before.speed, before.current, before.read_cause) != (after.speed, after.current, after.read_cause)
    known_watchers = {_known_watcher(before), _known_watcher(after)} - {None}
    return "changed" if differs or len(known_watchers) > 1 else None


def _known_watcher(host: ReportHost) -> str | None:
    return host.live.tsc.watched_by if host.live else None
