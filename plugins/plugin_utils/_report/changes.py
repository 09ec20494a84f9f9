"""What changed since an earlier report."""

from collections.abc import Iterable

from ...module_utils._display.text import nanoseconds, printable
from .host import Host, Record

KINDS = {
    "became_wrong": "now with wrong time",
    "regressed": "became slow",
    "became_right": "now with the right time",
    "fixed": "became fast",
    "changed": "changed otherwise",
    "new": "new",
    "missing": "not in this report",
}


def compare(baseline: Iterable[Host], hosts: Iterable[Host]) -> list[Record]:
    """One entry for each host that differs, worst first. The cost of a read alone is no change: it is noisy."""
    before = {host.name: _snapshot(host) for host in baseline}
    after = {host.name: _snapshot(host) for host in hosts}
    changes = [
        {"host": name, "kind": kind, "before": before.get(name), "after": after.get(name)}
        for name in sorted(before.keys() | after.keys())
        if (kind := _kind(before.get(name), after.get(name)))
    ]
    return sorted(changes, key=lambda change: list(KINDS).index(str(change["kind"])))


def describe(snapshot: Record | None) -> str:
    """A host at one moment, from a comparison or a rollout's result: `slow on xen, 596 ns`."""
    if not snapshot:
        return "-"
    text = snapshot.get("state") or snapshot.get("verdict") or "unknown"
    if snapshot.get("current"):
        text += f" on {snapshot['current']}"
    if snapshot.get("read_ns") is not None:
        text += f", {nanoseconds(snapshot['read_ns'])}"
    if snapshot.get("cause") not in (None, snapshot.get("state")):
        text += f" ({snapshot['cause']})"
    return printable(text)


def _snapshot(host: Host) -> Record:
    current, read_ns = host.live.get("current"), host.live.get("read_ns")
    time = host.correctness.get("verdict")
    return {"state": host.state, "current": current, "cause": host.cause, "read_ns": read_ns, "correctness": time}


def _kind(before: Record | None, after: Record | None) -> str | None:
    if before is None:
        return "new"
    if after is None:
        return "missing"
    if after["state"] == "wrong" != before["state"]:
        return "became_wrong"
    if before["state"] == "wrong" and after["correctness"] == "ok":
        return "became_right"
    if (before["state"], after["state"]) == ("fast", "slow"):
        return "regressed"
    if (before["state"], after["state"]) == ("slow", "fast"):
        return "fixed"
    return "changed" if any(before[key] != after[key] for key in ("state", "current", "cause")) else None
