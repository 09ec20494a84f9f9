"""A rollout's part of the summary on the terminal."""

from collections import Counter, defaultdict

from ...module_utils._display.layout import MOST_GROUPS, MOST_ROWS, Lines, listed, more, table, wrap
from ...module_utils._display.text import count, nanoseconds, printable, some_names
from .model import Report
from .records import Moment, Record
from .rollout import OutcomeGroup, group_by_outcome


def rollout_sections(report: Report) -> list[Lines]:
    rollout = report.rollout or {}
    labels = Counter(host.outcome_label for host in report.hosts)
    head = [f"{report.headline}.", printable(", ".join(f"{number:,} {label}" for label, number in labels.items()))]

    stops = []
    for stop in rollout["stopped_by"][:3]:
        stops += wrap(f"Stopped by {stop['host']} ({stop['code'] or 'no code'}). {stop['reason'] or ''}", most=3)
    stops += more(len(rollout["stopped_by"]) - 3, "host")

    outcomes = group_by_outcome(report.hosts)
    groups = [line for outcome in outcomes[:MOST_GROUPS] for line in _outcome(outcome)]
    groups += more(len(outcomes) - MOST_GROUPS, "group")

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
    return [head, stops, hosts + more(len(report.hosts) - len(rows), "host"), groups, *_about_the_plan(rollout)]


def _about_the_plan(rollout: Record) -> list[Lines]:
    compared, command = rollout.get("planned_against_done"), rollout.get("command")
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
    code = (
        f" ({sample.outcome_code})" if sample.outcome_code not in (None, sample.outcome, sample.outcome_label) else ""
    )
    lines = wrap(f"{count(len(outcome.hosts))} {sample.outcome_label}{code}: {some_names(outcome.names)}", most=1)
    actions = outcome.result.actions if sample.outcome in ("changed", "would_change") else None
    return lines + wrap(" ".join(actions or ()) or outcome.reason, "  ", most=3)


def _moment(moment: Moment | None) -> str | None:
    if not moment:
        return None
    return f"{moment.current or '-'}, {nanoseconds(moment.read_ns) if moment.read_ns else moment.verdict}"
