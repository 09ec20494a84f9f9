"""report.html: one file that works offline."""

import base64
import hashlib
import json
from itertools import accumulate
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from ...module_utils._display.text import cores, count, nanoseconds, printable, some_names
from . import changes, rollout
from .causes import other_warnings, title_of
from .commands import next_step
from .host import Host, Record
from .model import Report

ASSETS = Path(__file__).with_name("assets")
SCRIPTS = ("elements.js", "evidence.js", "plot.js", "table.js")
BENCHMARK_COLUMNS = ("path", "median_ns", "min_ns", "max_ns", "syscall_ns", "step_ns")
# Those that differ between hosts of one kind.
OWN_FACTS = ("read_ns", "findings", "kernel_log", "gathered_at", "boot_id", "pending", "correctness")

_encode = json.JSONEncoder(default=str, separators=(",", ":")).encode


class SharedValues:
    """Most evidence repeats across a fleet. The page holds each value once, and hosts refer to it by number."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def refer(self, value: object) -> int:
        return self._numbers.setdefault(_encode(value), len(self._numbers))

    def as_json(self) -> str:
        return f"[{','.join(self._numbers)}]"


def render(report: Report) -> str:
    style = _asset("page.css")
    script = "\n".join(_asset(name) for name in SCRIPTS)
    outcomes = rollout.group_by_outcome(report.hosts) if report.rollout else []

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(
        count=count,
        cores=cores,
        nanoseconds=nanoseconds,
        printable=printable,
        some_names=some_names,
        describe=changes.describe,
        title_of=title_of,
        figure="{:,}".format,
    )
    return environment.from_string(_asset("page.html.j2")).render(
        report=report,
        summary=report.summary,
        bar=_bar(report.states),
        change_kinds=changes.KINDS,
        causes=[(cause, next_step(cause, report.invocation)) for cause in report.causes],
        warnings=other_warnings(report.hosts),
        outcomes=outcomes,
        data=_data(report, outcomes),
        style=style,
        script=script,
        policy=f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; script-src '{_digest(script)}'",
    )


def _bar(states: dict[str, int]) -> list[tuple[str, float]]:
    """Where each state's share of the fleet begins, in percent."""
    shares = zip(states, accumulate(states.values(), initial=0), strict=False)
    return [(state, round(100 * start / sum(states.values()), 2)) for state, start in shares]


def _data(report: Report, outcomes: list[rollout.OutcomeGroup]) -> str:
    """What the scripts draw from. `tags` are the filters that a host matches."""
    tags = {host.name: _own_tags(host) for host in report.hosts}
    for cause in report.causes:
        for name in cause.names:
            tags[name].append(f"cause:{cause.key}")
    for number, outcome in enumerate(outcomes):
        for name in outcome.names:
            tags[name].append(f"outcome:{number}")
    for change in report.changes or ():
        tags.get(change["host"], []).append(f"change:{change['kind']}")

    shared = SharedValues()
    rows = _encode([_row(host, report, tags[host.name], shared) for host in report.hosts])
    data = f'{{"rollout":{_encode(bool(report.rollout))},"hosts":{rows},"shared":{shared.as_json()}}}'
    return data.replace("<", "\\u003c")  # or a host's text could end the script element


def _own_tags(host: Host) -> list[str]:
    tags = [f"state:{host.state}"]
    tags += [f"finding:{finding['code']}" for finding in host.findings if finding["code"] not in host.muted]
    tags += [tag for tag, holds in (("fixable", host.fixable), ("muted", host.is_muted)) if holds]
    return [*tags, f"batch:{host.batch}"] if host.batch else tags


def _row(host: Host, report: Report, tags: list[str], shared: SharedValues) -> Record:
    row = {
        "name": host.name,
        "state": host.state,
        "source": host.live.get("current"),
        "read": host.live.get("read_ns"),
        "cause": host.cause,
        "hypervisor": host.platform.get("hypervisor"),
        "kernel": host.platform.get("kernel"),
        "cores": host.cores,
        "batch": host.batch,
        "outcome": host.outcome_label if report.rollout else None,
        "code": host.outcome_code if report.rollout else None,
        "reason": host.reason,
        "audited": host.audited_at,
        "muted": host.muted or None,
        "errors": host.errors or None,
        "callers": host.callers,
        "tags": shared.refer(tags),
    }
    if host.facts:
        row["facts"] = shared.refer({key: value for key, value in host.facts.items() if key not in OWN_FACTS})
        row["own"] = {key: shared.refer(host.facts.get(key)) for key in OWN_FACTS}
    if host.benchmark:
        timed = host.benchmark["benchmarks"]
        row["calls"] = shared.refer(list(timed))
        row["timings"] = [list(map(call.get, BENCHMARK_COLUMNS)) for call in timed.values()]
    if host.result:
        row["result"] = {key: value for key, value in host.result.items() if key != "diff"}
        row["diff"] = shared.refer(rollout.unified_diff(host.result.get("diff") or ()))
    return {key: value for key, value in row.items() if value is not None}


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
