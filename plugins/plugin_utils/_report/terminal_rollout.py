"""A rollout's part of the summary on the terminal."""

from collections import Counter

from ...module_utils._display.layout import MOST_GROUPS, Lines, listed, more, table, wrap
from ...module_utils._display.text import count, nanoseconds, printable, some_names
from .host import Host
from .model import Report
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
            _moment(host, "before"),
            None if host.unfinished else _moment(host, "after"),
            host.outcome_code,
        )
        for host in listed(report.hosts)
    ]
    hosts = table(("HOST", "BATCH", "OUTCOME", "BEFORE", "AFTER", "CODE"), rows, right=(1,))
    return [head, stops, hosts + more(len(report.hosts) - len(rows), "host"), groups]


def _outcome(outcome: OutcomeGroup) -> Lines:
    sample = outcome.sample
    code = (
        f" ({sample.outcome_code})" if sample.outcome_code not in (None, sample.outcome, sample.outcome_label) else ""
    )
    lines = wrap(f"{count(len(outcome.hosts))} {sample.outcome_label}{code}: {some_names(outcome.names)}", most=1)
    actions = outcome.result.get("actions") if sample.outcome in ("changed", "would_change") else None
    return lines + wrap(" ".join(actions or ()) or outcome.reason, "  ", most=3)


def _moment(host: Host, moment: str) -> str | None:
    state = (host.result or {}).get(moment)
    if not state:
        return None
    cost = nanoseconds(state["read_ns"]) if state.get("read_ns") else state.get("verdict")
    return f"{state.get('current') or '-'}, {cost}"
