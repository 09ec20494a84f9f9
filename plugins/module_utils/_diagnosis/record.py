"""The public facts, read back into a typed record for the code that acts on them."""

from typing import Any, Dict, List, Mapping, NamedTuple, Optional

from .._host.boot_args import parse_boot_args
from .._host.records import BootArgs, Fallback, Guard, LogEvent, Persisted
from .correctness import Correctness
from .findings import Finding
from .terms import Tsc


class Platform(NamedTuple):
    architecture: Optional[str]
    kernel: Optional[str]
    hypervisor: Optional[str]
    container: bool
    cpus: Optional[int]
    cpus_offline: Optional[int]


class Advice(NamedTuple):
    code: Optional[str]
    action: str
    target: Optional[str]
    fixable: bool
    summary: str


class Facts(NamedTuple):
    current: Optional[str]
    available: List[str]
    at_boot: Optional[str]
    boot_id: Optional[str]
    args: BootArgs
    boot_service: Optional[str]
    persisted: Optional[Persisted]
    pending: Optional[Dict[str, Any]]
    read_ns: Optional[float]
    read_path: Optional[str]  # of CLOCK_MONOTONIC, where it was seen
    platform: Platform
    tsc: Tsc
    log_readable: bool
    log_complete: bool
    events: List[LogEvent]
    managed_by: List[str]
    verdict: str
    evidence: str
    findings: List[Finding]
    advice: Advice
    correctness: Correctness
    fallback: Optional[Fallback]
    guard: Optional[Guard]

    def message_of(self, code: str) -> Optional[str]:
        return next((finding.message for finding in self.findings if finding.code == code), None)


def parse_facts(facts: Mapping[str, Any]) -> Facts:
    log = facts["kernel_log"]
    return Facts(
        current=facts["current"],
        available=facts["available"] or [],
        at_boot=facts["at_boot"],
        boot_id=facts["boot_id"],
        args=parse_boot_args(facts["boot_args"] or []),
        boot_service=facts["boot_service"],
        persisted=facts["persisted"] and Persisted(**facts["persisted"]),
        pending=facts["pending"],
        read_ns=facts["read_ns"],
        read_path=facts["vdso"]["paths"].get("CLOCK_MONOTONIC"),
        platform=Platform(**facts["platform"]),
        tsc=Tsc(**facts["tsc"]),
        log_readable=log["readable"],
        log_complete=log["complete"],
        events=[LogEvent(**event) for event in log["events"]],
        managed_by=facts["managed_by"],
        verdict=facts["verdict"],
        evidence=facts["evidence"],
        findings=[Finding(**finding) for finding in facts["findings"]],
        advice=Advice(**facts["advice"]),
        correctness=Correctness(**facts["correctness"]),
        fallback=facts["fallback"] and Fallback(**facts["fallback"]),
        guard=facts["guard"] and Guard(**facts["guard"]),
    )
