"""Takes the values of boot arguments out of what releases 1.0.0 and 1.1.0 wrote. Since then, the host hides them."""

from typing import Any

from ...module_utils._host.hiding import hide_values
from .host import Host
from .records import Record

# Our units and programs, whose settings are no boot arguments.
_OWN_FILES = ("/etc/systemd/", "/etc/timekeeping/", "/usr/local/bin/")


def clean_host(host: Host) -> None:
    records, host.reason = host.records(), _hidden(host.reason)
    if result := records["result"]:
        texts = {key: _hidden(result[key]) for key in ("reason", "actions", "warnings") if key in result}
        diff = {"diff": list(map(_clean_diff, result["diff"]))} if "diff" in result else {}
        host.take("result", result | texts | diff)
    if host.facts and any("=" in event.line for event in host.facts.events):
        lines = {event.line: hide_values(event.line) for event in host.facts.events}
        host.take("facts", _with_lines(records["facts"], lines))


def clean_rollout(rollout: Record) -> Record:
    """Its command goes too, since it names the plan by a path that the next run takes."""
    quoting = {key: _hidden_in_rows(rollout[key]) for key in ("stopped_by", "planned_against_done") if rollout.get(key)}
    return rollout | quoting | {"command": None}


def _with_lines(value: Any, lines: dict[str, str]) -> Any:
    """The findings and the evidence quote the log's lines."""
    if isinstance(value, dict):
        return {key: _with_lines(item, lines) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_lines(item, lines) for item in value]
    for line, hidden in lines.items() if isinstance(value, str) else ():
        value = value.replace(line, hidden)
    return value


def _clean_diff(file: Record) -> Record:
    if file["path"].startswith(_OWN_FILES):
        return file
    return file | {key: _hidden(file[key]) for key in ("before", "after") if key in file}


def _hidden_in_rows(rows: list[Record]) -> list[Record]:
    return [row | {key: _hidden(row[key]) for key in ("planned", "reason") if key in row} for row in rows]


def _hidden(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_hidden, value))
    return hide_values(value) if isinstance(value, str) else value
