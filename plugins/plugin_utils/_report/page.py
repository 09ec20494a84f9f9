"""Renders report.html: one file that works offline."""

import base64
import functools
import hashlib
import os
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined, Template

from ...module_utils._display.card import BYPASS_STEP
from ...module_utils._display.text import cores, cores_figure, count, nanoseconds, printable, some_names, typical_text
from . import changes, diffs, rollout
from .causes import other_warnings, title_of
from .commands import next_step
from .host import TIMES, ReportHost
from .json_file import encode
from .model import Report
from .reboots_and_hooks import TERMS, alerts, caption_of_actions, review_terms
from .records import CallTiming, Record
from .search import FLAGS, OLD_FACTS, Tags, tag
from .watchers import WATCHERS

ASSETS = Path(__file__).with_name("assets")
SCRIPTS = ("elements.js", "evidence.js", "filter.js", "address.js", "plot.js", "table.js", "print.js", "main.js")
CALLERS_SHOWN = ("processes", "calls_per_second", "cpu_cores", "sampled_one_in", "lost_events")
# The facts that differ even between hosts of one kind. The page stores them apart from the rest.
OWN_FACTS = ("read_ns", "findings", "kernel_log", "gathered_at", "boot_id", "pending", "correctness")


class SharedValues:
    """Numbers each distinct value, so that the page holds it once. Most evidence repeats across a fleet."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def refer(self, value: object) -> int:
        """Returns the number by which a host's row refers to `value`."""
        return self._numbers.setdefault(encode(value), len(self._numbers))

    def encoded(self) -> Iterator[str]:
        return iter(self._numbers)


def render(report: Report) -> Iterator[str]:
    style = _asset("page.css")
    script = "\n".join(_asset(name) for name in SCRIPTS)
    flags = {flag: sum(map(holds, report.hosts)) for flag, holds in FLAGS.items()} | {OLD_FACTS: len(report.old_facts)}
    return _template().generate(
        report=report,
        summary=report.summary,
        shares=_shares,
        change_kinds=changes.KINDS,
        causes=[(cause, next_step(cause, report.invocation)) for cause in report.causes],
        warnings=other_warnings(report.hosts),
        outcomes=[(outcome, _card_terms(outcome), alerts(outcome.hosts)) for outcome in report.outcomes],
        flags=flags,
        how_to_continue=rollout.how_to_continue(report.hosts, report.rollout) if report.rollout else [],
        most_diffs=diffs.MOST_SHOWN,
        earlier_pages=_earlier_pages(report),
        bypass_step=BYPASS_STEP,
        tag=tag,
        data=_data(report, list(flags)),
        style=style,
        script=script,
        policy=f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; script-src '{_digest(script)}'",
    )


@functools.cache
def _template() -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(
        count=count,
        cores=cores,
        cores_figure=cores_figure,
        nanoseconds=nanoseconds,
        printable=printable,
        some_names=some_names,
        describe=changes.describe,
        title_of=title_of,
        figure="{:,}".format,
    )
    return environment.from_string(_asset("page.html.j2"))


def _earlier_pages(report: Report) -> list[tuple[str, str]]:
    """Returns the address and the time of each page of the baseline, the newest first."""
    pages = report.baseline.pages if report.baseline else {}
    return [
        (quote(os.fsencode(os.path.relpath(path, report.invocation.dest))), pages[path]) for path in reversed(pages)
    ]


def _shares(states: dict[str, int]) -> list[tuple[str, float]]:
    """Returns each state with the point, in percent of the fleet, at which its share begins."""
    shares = zip(states, accumulate(states.values(), initial=0), strict=False)
    return [(state, round(100 * start / sum(states.values()), 2)) for state, start in shares if states[state]]


def _card_terms(outcome: rollout.OutcomeGroup) -> dict[str, str]:
    """Returns the labelled values on an outcome's card: the reboot, the hooks, before and after."""
    reviews = {host.name: review_terms(host) for host in outcome.hosts}
    terms = {term: typical_text({name: review.get(term) for name, review in reviews.items()}) for term in TERMS}
    terms |= {"Before": outcome.before, "After": outcome.after}
    return {term: text for term, text in terms.items() if text}


def _data(report: Report, flags: list[str]) -> Iterator[str]:
    """Yields, in pieces, the JSON from which the page's scripts draw."""
    tags = Tags(report)
    shared = SharedValues()
    labels = [outcome.replace("_", " ") for outcome in rollout.OUTCOMES if outcome and report.rollout]
    keywords = {"is": flags, "time": TIMES, "outcome": labels, "watched_by": WATCHERS}
    yield f'{{"rollout":{encode(bool(report.rollout))},"keywords":{encode(keywords)},"hosts":['
    yield from _items(encode(_row(host, report, tags.of(host), shared)) for host in report.hosts)
    yield '],"shared":['
    yield from _items(shared.encoded())
    yield "]}"


def _items(encoded: Iterator[str]) -> Iterator[str]:
    """Yields JSON values with commas between them, escaped for use inside a script element."""
    for number, item in enumerate(encoded):
        if number:
            yield ","
        yield item.replace("<", "\\u003c")  # or a host's text could end the script element


def _row(host: ReportHost, report: Report, tags: list[str], shared: SharedValues) -> Record:
    """Returns the data that the page's scripts have about one host."""
    facts, benchmark, callers, result = map(host.records().get, ("facts", "benchmark", "callers", "result"))
    row = {
        "name": host.name,
        "state": host.state,
        "source": host.current,
        "read": host.read_ns,
        "hypervisor": host.platform.hypervisor,
        "kernel": host.platform.kernel,
        "cores": host.cores,
        "services": host.services or None,
        "batch": host.batch,
        "outcome": host.outcome_label if report.rollout else None,
        "code": host.outcome_code if report.rollout else None,
        "reason": host.reason,
        "audited": host.audited_at,
        "muted": host.muted or None,
        "errors": host.errors or None,
        "callers": callers and {key: callers.get(key) for key in CALLERS_SHOWN},
        "spent": report.cores_changes.get(host.name),
        "inventory": shared.refer({"groups": host.groups, "variables": host.variables}),
        "tags": shared.refer(tags),
    }
    if facts:
        row["facts"] = shared.refer({key: value for key, value in facts.items() if key not in OWN_FACTS})
        row["own"] = {key: shared.refer(facts.get(key)) for key in OWN_FACTS}
    if benchmark:
        timed = benchmark["benchmarks"]
        row["calls"] = shared.refer(list(timed))
        row["timings"] = [list(map(call.get, CallTiming._fields)) for call in timed.values()]
    if host.result and result:
        row["result"] = {key: value for key, value in result.items() if key != "diff"}
        row["review"] = shared.refer(review_terms(host))
        row["caption"] = shared.refer(caption_of_actions(host))
        row["undo"] = report.undoing.commands([host.name])[0].command if host.can_be_undone else None
        row["diffs"] = [shared.refer(diff) for diff in diffs.diffs_of(host)]
    return {key: value for key, value in row.items() if value is not None}


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    """Returns the hash by which the Content-Security-Policy allows an inline style or script."""
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
