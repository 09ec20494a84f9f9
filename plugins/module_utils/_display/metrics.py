"""A host's facts in Prometheus's text format. See docs/reference/metrics.md. What is unknown is left out."""

import re
import time
from typing import Any, Iterable, Mapping, Match, NamedTuple, Optional, Sequence, Tuple

from .._diagnosis.facts import Facts
from .text import printable, unix_time

Sample = Tuple[Mapping[str, Any], Optional[float]]


def host_metrics(facts: Facts) -> str:
    correctness = facts.correctness
    test = facts.correctness.warp_test
    findings = sorted({(finding.code, finding.severity) for finding in facts.findings})
    by_rate = {"reference": correctness.rate_source}
    by_offset = {"reference": correctness.offset_source}
    rate = (by_rate, _scaled(correctness.rate_ppm, 1e-6))
    rate_error = (by_rate, _scaled(correctness.rate_error_ppm, 1e-6))
    parts = [
        ({"part": part, **labels}, value)
        for part, verdict, __ in correctness.parts
        for labels, value in _verdicts(verdict, ("ok", "wrong"))
    ]
    return "".join(
        [
            _family("clocksource_info", "The running clocksource.", _info("clocksource", facts.current)),
            _family(
                "read_path_info", "Whether a read stays in the vdso, or is a syscall.", _info("path", facts.read_path)
            ),
            _one("read_duration_seconds", "The cost of one CLOCK_MONOTONIC read.", _scaled(facts.read_ns, 1e-9)),
            _family("speed_verdict", "Whether reads are fast.", _verdicts(facts.verdict, ("fast", "slow"))),
            _family("time_verdict", "Whether the time is right.", _verdicts(correctness.verdict, ("ok", "wrong"))),
            _family("time_part_verdict", "The same for the time's order, its rate and its offset.", parts),
            _family(
                "finding_info",
                "A finding of the diagnosis.",
                [({"code": code, "severity": severity}, 1) for code, severity in findings],
            ),
            _one(
                "warp_bound_seconds",
                "The most that any two CPUs of the last warp test can differ.",
                _scaled(test.offset_bound_ns if test else None, 1e-9),
            ),
            _one(
                "warp_step_seconds",
                "The largest step backwards in the last warp test.",
                _scaled(test.max_warp_ns if test else None, 1e-9),
            ),
            _family("rate_offset_ratio", "How much too fast the counter runs; 1e-6 is 1 ppm.", [rate]),
            _family("rate_error_ratio", "The most that the rate can be off.", [rate_error]),
            _one("rate_corrected", "Whether the time daemon cancels a wrong rate.", correctness.rate_corrected),
            _family("offset_seconds", "How far the wall clock is ahead.", [(by_offset, correctness.offset_s)]),
            _family(
                "offset_error_seconds",
                "The most that the offset can be off.",
                [(by_offset, correctness.offset_error_s)],
            ),
            _one(
                "daemon_unsynchronized",
                "Whether the time daemon runs and keeps no time.",
                bool(correctness.daemon_fault) if correctness.daemon else None,
            ),
            _one("tsc_watchdog", "Whether the kernel's watchdog checks the TSC.", facts.tsc.watchdog),
            _one(
                "fallback_timestamp_seconds",
                "When the host was taken off a TSC that was proved wrong.",
                unix_time(facts.fallback.at) if facts.fallback else None,
            ),
        ]
    )


class GuardCounts(NamedTuple):
    """What the guard has counted since it started."""

    rounds: int
    fallbacks: int
    interruptions: Mapping[str, int]  # by their kind
    interrupted_s: Mapping[str, float]
    cpus_uncovered: int  # in the latest round


def guard_metrics(interval_s: float, counts: GuardCounts) -> str:
    def by_kind(values: Mapping[str, float]) -> Sequence[Sample]:
        return [({"kind": kind}, value) for kind, value in values.items()]

    counters = [
        ("rounds", "How many rounds the guard has made.", [({}, counts.rounds)]),
        ("fallbacks", "How often it left tsc.", [({}, counts.fallbacks)]),
        ("interruptions", "The pauses, resumes and changes of rate that it saw.", by_kind(counts.interruptions)),
        ("interrupted_seconds", "How long they took.", by_kind(counts.interrupted_s)),
    ]
    return "".join(
        [
            *(_family(f"guard_{name}_total", meaning, samples, "counter") for name, meaning, samples in counters),
            _one("guard_cpus_uncovered", "The CPUs on which the last round could miss a skew.", counts.cpus_uncovered),
            _one("guard_interval_seconds", "The time between two rounds of the guard.", interval_s),
            _one("guard_last_round_timestamp_seconds", "When the guard last checked.", round(time.time(), 3)),
        ]
    )


def for_node(name: str, metrics: str) -> str:
    """Returns the metrics as a pod serves them: each with the label `node`, and with `node_time_seconds` added.

    The alerts take a host's time from that metric, which elsewhere comes from node_exporter.
    """
    now = _family("time_seconds", "The wall clock.", [({}, round(time.time(), 3))]).replace("timekeeping_", "node_")
    open_labels = _labels({"node": name})[:-1]

    def add_label(sample: Match[str]) -> str:
        has_labels = sample[2] == "{"
        return sample[1] + open_labels + ("," if has_labels else "} ")

    return re.sub(r"(?m)^(\w+)([ {])", add_label, metrics + now)


def _one(name: str, meaning: str, value: Optional[float]) -> str:
    """Returns a gauge with one sample and no labels, or nothing if `value` is None."""
    return _family(name, meaning, [({}, value)])


def _family(name: str, meaning: str, samples: Iterable[Sample], kind: str = "gauge") -> str:
    """Returns one metric with its help text and its known samples, or nothing if none is known."""
    name = f"timekeeping_{name}"
    lines = [f"{name}{_labels(labels)} {value:.13g}\n" for labels, value in samples if value is not None]
    return "".join([f"# HELP {name} {meaning}\n# TYPE {name} {kind}\n", *lines]) if lines else ""


def _labels(labels: Mapping[str, Any]) -> str:
    escaped = {name: printable(value).replace("\\", "\\\\").replace('"', '\\"') for name, value in labels.items()}
    return "{" + ",".join(f'{name}="{value}"' for name, value in escaped.items()) + "}" if labels else ""


def _info(label: str, value: Optional[str]) -> Sequence[Sample]:
    """Returns the sample of an info metric: always 1, with `value` in a label. Without a value, there is none."""
    return [({label: value}, 1)] if value else []


def _verdicts(verdict: str, known: Sequence[str]) -> Sequence[Sample]:
    """Returns a sample for each possible verdict: 1 for this one, and 0 for the others."""
    return [({"verdict": name}, name == verdict) for name in (*known, "unknown")]


def _scaled(value: Optional[float], factor: float) -> Optional[float]:
    return None if value is None else value * factor
