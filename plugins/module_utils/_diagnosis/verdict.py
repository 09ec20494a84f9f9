"""Are clock reads fast? The verdict table of docs/findings.md, row for row: the first match wins."""

from typing import NamedTuple, Optional

from .terms import ObservedHost


class Verdict(NamedTuple):
    value: str  # fast, slow or unknown
    evidence: str  # a sentence


def judge(host: ObservedHost) -> Verdict:
    proved = _by_proof(host)
    if proved:
        return proved
    from .inference import infer_verdict  # only now: a target compiles every import on every run

    return infer_verdict(host)


def _by_proof(host: ObservedHost) -> Optional[Verdict]:
    probe = host.seen.probe
    path = probe.vdso.paths.get("CLOCK_MONOTONIC") if probe else None
    source = f"The clocksource is {host.current or 'unknown'}"
    if host.on_slow_source:
        how = "reads a slow device" if path == "vdso" else "enters the kernel"
        return Verdict("slow", f"{source}, on which every precise clock read {how}.")
    if host.x86 and host.args.vdso_off:
        return Verdict(
            "slow", f"{source}, but the host booted with {host.args.vdso_word}, so every read is a system call."
        )
    if path == "vdso":
        return Verdict("fast", f"{source}, and CLOCK_MONOTONIC was seen to stay in the vDSO.")
    if path == "syscall":
        return Verdict("slow", f"{source}, and CLOCK_MONOTONIC was seen to enter the kernel.")
    if probe and probe.vdso.mapped is False:
        return Verdict("slow", f"{source}, but no vDSO is mapped, so every clock read is a system call.")
    return None
