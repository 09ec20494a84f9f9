"""The summary that ends a run: a screenful, however large the fleet."""

import os
import textwrap
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta

from .._text import TIME_FORMAT, cores, count, nanoseconds, printable, some_names
from .causes import Cause, other_warnings
from .changes import KINDS
from .commands import next_step, short_path
from .host import Host
from .model import Report
from .rollout import OutcomeGroup, group_by_outcome

WIDTH = 100
MOST_ROWS = 10
MOST_GROUPS = 4
WIDEST_CELL = 40
CALLS = ("CLOCK_MONOTONIC", "CLOCK_REALTIME", "CLOCK_MONOTONIC_RAW", "CLOCK_MONOTONIC_COARSE", "gettimeofday")

Lines = list[str]


def render(report: Report) -> str:
    if report.rollout:
        sections = _rollout(report)
    elif len(report.hosts) == 1:
        sections = _one_host(report, report.hosts[0])
    else:
        sections = _fleet(report)
    page = printable(short_path(os.path.join(report.invocation.dest, "report.html")))
    sections += [
        _old_facts(report),
        _changes(report),
        [f"Report: {page} (beside it: report.json, report.csv, fixable.txt)"],
    ]
    return "\n" + "\n\n".join("\n".join(section) for section in sections if section) + "\n\n"


def _one_host(report: Report, host: Host) -> list[Lines]:
    if host.status != "ok":
        return [[f"{report.verdict}: {host.status}.", *_wrap(host.reason)]]

    findings = []
    for finding in host.findings:
        severity = "muted" if finding["code"] in host.muted else finding["severity"]
        findings += [printable(f"{severity}: {finding['code']}"), *_wrap(finding["message"], "  ")]
    for module, reason in host.errors.items():
        findings += _wrap(f"No {module}: {reason}", most=3)
    advice = _wrap(f"What to do: {host.advice.get('summary') or 'Nothing.'}")
    if host.is_muted:
        advice = [f"What to do: nothing, since {printable(host.cause)} is muted."]
    for cause in report.causes:
        advice += _command(report, cause)
    # The leading finding begins with the evidence.
    why = [] if host.cause else _wrap(host.live.get("evidence"))
    if host.correctness and host.state != "wrong":
        verdict = (
            "The time is right." if host.correctness["verdict"] == "ok" else "Whether the time is right is unknown."
        )
        why += _wrap(f"{verdict} {host.correctness.get('evidence') or ''}")
    return [[f"{report.verdict}.", *why], _host_table([host]), _calls(host), _callers(host), findings, advice]


def _calls(host: Host) -> Lines:
    timed = (host.benchmark or {}).get("benchmarks") or {}
    rows = [
        (name, call.get("path"), nanoseconds(call.get("median_ns")), nanoseconds(call.get("syscall_ns")))
        for name in CALLS
        if (call := timed.get(name))
    ]
    return _table(("CALL", "PATH", "COST", "AS A SYSCALL"), rows, right=(2, 3))


def _callers(host: Host) -> Lines:
    rows = []
    for process in (host.callers or {}).get("processes", [])[:5]:
        taken = None if process.get("cpu_cores") is None else f"{process['cpu_cores']:.3f}"
        rate = f"{process['calls_per_second']:,.0f}"
        rows.append((process.get("name"), process.get("pid"), process.get("unit"), rate, taken))
    return _table(("WHO PAYS", "PID", "UNIT", "SYSCALLS/S", "CORES"), rows, right=(1, 3, 4))


def _fleet(report: Report) -> list[Lines]:
    summary = report.summary
    counts = ", ".join(f"{number:,} {state}" for state, number in report.states.items())
    head = [f"{report.verdict}.", f"{counts}; {summary['fixable']:,} fixable, {summary['muted']:,} muted."]
    if unproved := sum(host.correctness.get("verdict") == "unknown" for host in report.hosts):
        head.append(f"Whether the time is right is unknown on {count(unproved)}.")
    if summary["cpu_cores"] is not None:
        counted = count(summary["callers_counted"], "slow host")
        head.append(f"Up to {cores(summary['cpu_cores'])} to win, on the {counted} where callers were counted.")

    groups = []
    for cause in report.causes[:MOST_GROUPS]:
        groups += _wrap(f"{count(len(cause.hosts))}: {cause.title} ({cause.code})", most=1)
        groups += _wrap(cause.advice, "  ", most=2) + _command(report, cause)
    rest: Counter[str] = Counter()
    for cause in report.causes[MOST_GROUPS:]:
        rest[cause.code] += len(cause.hosts)
    errors = Counter(module for host in report.hosts for module in host.errors)
    notes = _counts("Other causes", list(rest.items())) + _counts("Other warnings", other_warnings(report.hosts))
    for module, number in errors.items():
        reason = next(host.errors[module] for host in report.hosts if module in host.errors)
        notes += _wrap(f"No {module} on {count(number)}: {reason}", most=1)
    return [head, _host_table(report.hosts), groups, notes]


def _listed(hosts: list[Host]) -> list[Host]:
    """A small fleet whole. Of a large one the worst few, which leaves the room to its causes."""
    return hosts if len(hosts) <= MOST_ROWS else hosts[: MOST_ROWS // 2]


def _host_table(hosts: list[Host]) -> Lines:
    rows = [
        (
            host.name,
            host.state,
            host.live.get("current"),
            nanoseconds(host.live.get("read_ns")),
            host.platform.get("hypervisor"),
            f"{host.cause} (muted)" if host.is_muted else host.cause,
        )
        for host in _listed(hosts)
    ]
    header = ("HOST", "VERDICT", "SOURCE", "READ", "HYPERVISOR", "CAUSE")
    return _table(header, rows, right=(3,)) + _more(len(hosts) - len(rows), "host")


def _command(report: Report, cause: Cause) -> Lines:
    step = next_step(cause, report.invocation)
    return [f"  {step.purpose}: {step.command}"] if step else []  # never wrapped, so that it can be copied


def _rollout(report: Report) -> list[Lines]:
    rollout = report.rollout or {}
    labels = Counter(host.outcome_label for host in report.hosts)
    head = [f"{report.headline}.", printable(", ".join(f"{number:,} {label}" for label, number in labels.items()))]

    stops = []
    for stop in rollout["stopped_by"][:3]:
        stops += _wrap(f"Stopped by {stop['host']} ({stop['code'] or 'no code'}). {stop['reason'] or ''}", most=3)
    stops += _more(len(rollout["stopped_by"]) - 3, "host")

    outcomes = group_by_outcome(report.hosts)
    groups = [line for outcome in outcomes[:MOST_GROUPS] for line in _outcome(outcome)]
    groups += _more(len(outcomes) - MOST_GROUPS, "group")

    rows = [
        (
            host.name,
            host.batch,
            host.outcome_label,
            _moment(host, "before"),
            None if host.unfinished else _moment(host, "after"),
            host.outcome_code,
        )
        for host in _listed(report.hosts)
    ]
    table = _table(("HOST", "BATCH", "OUTCOME", "BEFORE", "AFTER", "CODE"), rows, right=(1,))
    return [head, stops, table + _more(len(report.hosts) - len(rows), "host"), groups]


def _outcome(outcome: OutcomeGroup) -> Lines:
    sample = outcome.sample
    code = (
        f" ({sample.outcome_code})" if sample.outcome_code not in (None, sample.outcome, sample.outcome_label) else ""
    )
    lines = _wrap(f"{count(len(outcome.hosts))} {sample.outcome_label}{code}: {some_names(outcome.names)}", most=1)
    actions = outcome.result.get("actions") if sample.outcome in ("changed", "would_change") else None
    return lines + _wrap(" ".join(actions or ()) or outcome.reason, "  ", most=3)


def _moment(host: Host, moment: str) -> str | None:
    state = (host.result or {}).get(moment)
    if not state:
        return None
    cost = nanoseconds(state["read_ns"]) if state.get("read_ns") else state.get("verdict")
    return f"{state.get('current') or '-'}, {cost}"


def _old_facts(report: Report) -> Lines:
    """Those from a cache or a merged report. An hour leaves room for a long run."""
    recent = datetime.strptime(report.generated_at, TIME_FORMAT) - timedelta(hours=1)
    old = [host for host in report.hosts if host.facts and (host.audited_at or "") < recent.strftime(TIME_FORMAT)]
    if not old:
        return []
    oldest = min(host.audited_at or "" for host in old) or "an unknown time"
    return _wrap(f"The facts of {count(len(old))} were gathered before this run, the oldest at {oldest}.")


def _changes(report: Report) -> Lines:
    if report.changes is None:
        return []
    lines = []
    for kind, label in KINDS.items():
        if names := [change["host"] for change in report.changes if change["kind"] == kind]:
            lines += _wrap(f"{len(names):,} {label}: {some_names(names)}", "  ", most=1)
    return ["Since the baseline:", *lines] if lines else ["Nothing changed since the baseline."]


def _counts(title: str, counted: Sequence[tuple[str, int]]) -> Lines:
    listed = ", ".join(f"{code} ({number:,})" for code, number in counted)
    return _wrap(f"{title}: {listed}", most=3) if counted else []


def _more(number: int, noun: str) -> Lines:
    return [f"... and {count(number, 'more ' + noun)} in the report"] if number > 0 else []


def _wrap(text: str | None, indent: str = "", most: int = 10) -> Lines:
    return textwrap.wrap(
        printable(text or ""),
        WIDTH,
        initial_indent=indent,
        subsequent_indent="  ",
        break_on_hyphens=False,
        max_lines=most,
        placeholder=" ...",
    )


def _table(header: Sequence[str], rows: Sequence[Sequence[object]], right: Sequence[int]) -> Lines:
    """`right` lists the columns of figures."""
    if not rows:
        return []
    cells = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligners = [str.rjust if index in right else str.ljust for index in range(len(header))]
    return [
        "  ".join(align(cell, width) for align, cell, width in zip(aligners, row, widths, strict=True)).rstrip()
        for row in cells
    ]


def _cell(value: object) -> str:
    text = "-" if value is None else printable(value)
    return text if len(text) <= WIDEST_CELL else f"{text[: WIDEST_CELL - 3]}..."
