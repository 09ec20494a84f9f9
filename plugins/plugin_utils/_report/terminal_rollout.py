"""A rollout's part of the summary on the terminal."""

from collections import Counter, defaultdict

from ...module_utils._display.layout import MOST_GROUPS, MOST_ROWS, Lines, listed, more, table, wrap
from ...module_utils._display.text import count, nanoseconds, printable, some_names
from .host import ReportHost
from .model import Report
from .reboots_and_hooks import alerts, hooks_of
from .records import Moment, Record
from .rollout import OutcomeGroup, how_to_continue, outcome_rank

MOST_ALERTS = 3
MOST_STOPS = 3
MOST_HOOK_SETS = 2
MOST_LINES = 34  # with the blank lines and the closing ones, that is one screen


def rollout_sections(report: Report, watchers: Lines) -> list[Lines]:
    rollout = report.rollout or {}
    labels = Counter(host.outcome_label for host in report.hosts)
    head = [f"{report.headline}.", printable(", ".join(f"{number:,} {label}" for label, number in labels.items()))]
    head += watchers

    stops = []
    for stop in rollout["stopped_by"][:MOST_STOPS]:
        stops += wrap(f"Stopped by {stop['host']} ({stop['code'] or 'no code'}). {stop['reason'] or ''}", most=3)
    stops += more(len(rollout["stopped_by"]) - MOST_STOPS, "host")

    stops += [line for step in how_to_continue(report.hosts, rollout) for line in wrap(step, most=3)]
    if stops:
        stops += [f"To undo {count(len(undo.hosts))}: {undo.command}" for undo in report.undo_all[:MOST_HOOK_SETS]]
        stops += more(len(report.undo_all) - MOST_HOOK_SETS, "undo command")

    all_alerts = alerts(report.hosts)
    notices = [line for __, text in all_alerts[:MOST_ALERTS] for line in wrap(text, most=3)]
    notices += more(len(all_alerts) - MOST_ALERTS, "warning") + _hooks(report.hosts)

    rows = [
        (
            host.name,
            host.batch,
            host.outcome_label,
            _moment(host.result and host.result.before),
            None if host.unfinished else _moment(host.result and host.result.after),
            host.outcome_code,
        )
        for host in listed(report.hosts)
    ]
    hosts = table(("HOST", "BATCH", "OUTCOME", "BEFORE", "AFTER", "CODE"), rows, right=(1,))
    sections = [head, stops, notices, hosts + more(len(report.hosts) - len(rows), "host")]
    room = MOST_LINES - sum(map(len, sections))
    return [*sections, _outcomes(report.outcomes, room), *_about_the_plan(rollout)]


def _hooks(hosts: list[ReportHost]) -> Lines:
    names = defaultdict(list)
    for host in hosts:
        if host.result and host.result.hooks and host.outcome != "not_started":
            names[hooks_of(host)].append(host.name)
    shown = list(names.items())[:MOST_HOOK_SETS]
    lines = [
        line for hooks, host_names in shown for line in wrap(f"Hooks for {some_names(host_names)}: {hooks}", most=3)
    ]
    return lines + more(len(names) - len(shown), "hook list")


def _outcomes(outcomes: list[OutcomeGroup], room: int) -> Lines:
    """Returns the lines for the worst outcome, and for as many of the others as fit in `room` lines."""
    worst_first = sorted(outcomes, key=lambda outcome: outcome_rank(outcome.sample))
    shown = list(map(_outcome, worst_first[:MOST_GROUPS]))
    while len(shown) > 1 and sum(map(len, shown)) > room:
        shown.pop()
    return [line for lines in shown for line in lines] + more(len(outcomes) - len(shown), "group")


def _about_the_plan(rollout: Record) -> list[Lines]:
    compared = rollout.get("planned_against_done")
    command = rollout.get("command")
    return [
        [] if compared is None else _planned_against_done(compared),
        [f"To carry out this plan: {printable(command)}"] if command else [],  # never wrapped, so that it can be copied
    ]


def _planned_against_done(rows: list[Record]) -> Lines:
    counts = ", ".join(f"{number:,} {done}" for done, number in Counter(row["done"] for row in rows).items())
    lines = wrap(f"Planned against done: {counts or 'nothing was planned'}.")
    differing: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for row in rows:
        if row["reason"]:
            differing[row["planned"], row["done"], row["reason"]].append(row["host"])
    for (planned, done, reason), names in list(differing.items())[:MOST_ROWS]:
        lines += wrap(f"{some_names(names)}: {done}", most=1)
        lines += wrap(f"Planned: {planned}", "  ", most=2) + wrap(reason, "  ", most=3)
    return lines + more(sum(map(len, list(differing.values())[MOST_ROWS:])), "host")


def _outcome(outcome: OutcomeGroup) -> Lines:
    sample = outcome.sample
    code_says_more = sample.outcome_code not in (None, sample.outcome, sample.outcome_label)
    code = f" ({sample.outcome_code})" if code_says_more else ""
    lines = wrap(f"{count(len(outcome.hosts))} {outcome.label}{code}: {some_names(outcome.names)}", most=1)
    actions = outcome.result.actions if sample.outcome in ("changed", "would_change") else None
    return lines + wrap(" ".join(actions or ()) or outcome.reason, "  ", most=3)


def _moment(moment: Moment | None) -> str | None:
    if not moment:
        return None
    return f"{moment.current or '-'}, {nanoseconds(moment.read_ns) if moment.read_ns else moment.verdict}"
