"""Renders the summary that ends a run on the terminal. It fits one screen, however large the fleet."""

import os
from collections import Counter
from collections.abc import Sequence

from ...module_utils._display.card import HostRow, card, host_table
from ...module_utils._display.layout import MOST_GROUPS, WIDTH, Lines, joined, listed, more, wrap
from ...module_utils._display.text import cores, cores_figure, count, printable, some_names
from .causes import Cause, other_warnings
from .changes import KINDS
from .commands import next_step
from .host import ReportHost
from .model import Report
from .shell import short_path
from .terminal_rollout import rollout_sections
from .totals import Breakdown, Total

MOST_LINES = 44  # one screen
MOST_BREAKDOWNS = 4
MOST_CONCENTRATIONS = 2


def render(report: Report) -> str:
    page = printable(short_path(os.path.join(report.invocation.dest, "report.html")))
    ending = [
        wrap(report.age),
        _changes(report) + wrap(report.cost_change) + wrap(report.baseline_note),
        [f"Report: {page} (beside it: report.json, report.csv, totals.csv, fixable.txt)"],
    ]
    if report.rollout:
        sections = rollout_sections(report, _watchers(report))
    elif len(report.hosts) == 1:
        sections = _one_host(report, report.hosts[0])
    else:
        sections = _fleet(report, MOST_LINES - _height(ending))
    return "\n" + joined([*sections, *ending]) + "\n\n"


def _height(sections: list[Lines]) -> int:
    """Returns the number of lines that the sections take, with the blank line that follows each."""
    return sum(len(section) + 1 for section in sections if section)


def _one_host(report: Report, host: ReportHost) -> list[Lines]:
    if host.status != "ok":
        return [[f"{report.verdict}: {host.status}.", *wrap(host.reason)]]
    commands = [line for cause in report.causes for line in _command(report, cause)]
    facts, benchmark, callers = (host.records()[key] for key in ("facts", "benchmark", "callers"))
    return card(host.name, facts, benchmark, callers, host.errors, host.muted, commands)


def _fleet(report: Report, room: int) -> list[Lines]:
    """Returns the sections for several hosts. The table of hosts is left out if they would exceed `room` lines."""
    summary = report.summary
    counts = ", ".join(f"{number:,} {state}" for state, number in report.speeds.items())
    head = [f"{report.verdict}.", f"{counts}; {summary['fixable']:,} fixable, {summary['muted']:,} muted."]
    head += [_times(report), *_watchers(report), *wrap(report.cost)]
    cost_lines = _cost_lines(report)

    # Each cause takes four lines. Fewer causes are shown when the totals are long, so that the summary fits one screen.
    most_causes = MOST_GROUPS - (len(cost_lines) + 3) // 4
    groups = []
    for cause in report.causes[:most_causes]:
        spent = "" if cause.cores is None else f", {cores(cause.cores)}"
        groups += wrap(f"{count(len(cause.hosts))}{spent}: {cause.title} ({cause.code})", most=1)
        groups += wrap(cause.summary, "  ", most=2) + _command(report, cause)
    other_causes: Counter[str] = Counter()
    for cause in report.causes[most_causes:]:
        other_causes[cause.code] += len(cause.hosts)
    errors = Counter(module for host in report.hosts for module in host.errors)
    notes = _counts("Other causes", list(other_causes.items()))
    notes += _counts("Other warnings", other_warnings(report.hosts))
    for module, number in errors.items():
        reason = next(host.errors[module] for host in report.hosts if module in host.errors)
        notes += wrap(f"No {module} on {count(number)}: {reason}", most=1)
    sections = [head, cost_lines, _host_table(report.hosts), groups, notes]
    return sections if _height(sections) <= room else [head, cost_lines, groups, notes]


def _times(report: Report) -> str:
    text = "Time: " + ", ".join(f"{number:,} {label}" for label, number in report.times.items())
    parts = ", ".join(f"{part} on {number:,}" for part, number in report.unknown_parts.items())
    return f"{text}. Evidence is missing for {parts}." if parts else f"{text}."


def _watchers(report: Report) -> Lines:
    watchers = [f"{watcher} on {number:,}" for watcher, number in report.summary["watched_by"].items() if number]
    guards = [f"{guard['version']} {guard['action']} ({guard['hosts']:,})" for guard in report.summary["guards"]]
    sentences = [f"TSC watched by: {', '.join(watchers)}."] if watchers else []
    sentences += [f"Guards: {some_names(guards)}."] if guards else []
    return wrap(" ".join(sentences), most=2)


def _cost_lines(report: Report) -> Lines:
    """Returns the lines that say which services, groups and variables have the slow hosts and their cost."""
    affected = [breakdown for breakdown in report.breakdowns if any(total.slow for total in breakdown.totals)]
    lines = [_breakdown(breakdown, report.summary["cpu_cores"] is not None) for breakdown in affected[:MOST_BREAKDOWNS]]
    if programs := [f"{total.value} ({count(total.hosts)})" for total in report.bypassers]:
        lines += wrap(f"Programs that bypass the vDSO on fast hosts: {some_names(programs)}", most=1)
    return lines + [concentration.sentence for concentration in report.concentrations[:MOST_CONCENTRATIONS]]


def _breakdown(breakdown: Breakdown, in_cores: bool) -> str:
    """Returns a breakdown as one line, with as many values as fit."""

    def entry(total: Total) -> str:
        if not in_cores:
            return f"{total.value} ({total.slow:,} of {total.hosts:,})"
        return f"{total.value} ({'not counted' if total.cpu_cores is None else cores_figure(total.cpu_cores)})"

    title = f"{'CPU cores' if in_cores else 'Slow hosts'} by {printable(breakdown.title)}"
    entries = [entry(total) for total in breakdown.totals if total.slow]
    lines = (f"{title}: {some_names(entries, most)}" for most in range(5, 1, -1))
    return next((line for line in lines if len(line) <= WIDTH), f"{title}: {some_names(entries, 1)}")


def _host_table(hosts: list[ReportHost]) -> Lines:
    rows = []
    for host in listed(hosts):
        cause = next(iter(host.unmuted_causes or host.causes), None)  # the groups below list all causes
        hypervisor = host.platform.hypervisor
        rows.append(HostRow(host.name, host.state, host.current, host.read_ns, hypervisor, cause, host.is_muted))
    return host_table(rows) + more(len(hosts) - len(rows), "host")


def _command(report: Report, cause: Cause) -> Lines:
    step = next_step(cause, report.invocation)
    return [f"  {step.purpose}: {step.command}"] if step else []  # never wrapped, so that it can be copied


def _changes(report: Report) -> Lines:
    if report.changes is None:
        return []
    lines = []
    for kind, label in KINDS.items():
        if names := [change["host"] for change in report.changes if change["kind"] == kind]:
            lines += wrap(f"{len(names):,} {label}: {some_names(names)}", "  ", most=1)
    return ["Since the baseline:", *lines] if lines else ["Nothing changed since the baseline."]


def _counts(title: str, counted: Sequence[tuple[str, int]]) -> Lines:
    listed = ", ".join(f"{code} ({number:,})" for code, number in counted)
    return wrap(f"{title}: {listed}", most=3) if counted else []
