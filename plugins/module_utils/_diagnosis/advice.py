"""What to do. The advice table of docs/findings.md, row for row: the first match wins."""

from typing import NamedTuple, Optional

from .terms import ObservedHost


class AdviceRow(NamedTuple):
    code: Optional[str]
    action: str
    target: Optional[str] = None


def advise(host: ObservedHost, verdict: str) -> AdviceRow:
    """The advice about speed. Any advice about wrong time outranks it."""
    if verdict == "unknown":
        return AdviceRow("unproven", "measure")
    if verdict == "slow":
        from .slow_advice import advise_slow  # only now: a target compiles every import on every run

        return advise_slow(host)
    if host.current and host.at_boot not in (None, host.current) and not host.selected_at_boot(host.current):
        if host.on_tsc and (host.seen.fallback or not host.tsc.trusted):
            return AdviceRow("not_persistent", "none")
        return AdviceRow("not_persistent", "persist", host.current)
    if host.seen.pending:
        return AdviceRow("change_unverified", "verify")
    return AdviceRow("slow_counter", "platform") if host.slow_counter else AdviceRow(None, "none")


def is_fixable(host: ObservedHost, row: AdviceRow) -> bool:
    """Whether the role would act with `clocksource_name: auto`, which overrides no boot argument."""
    blocked_by_argument = row.action == "persist" and host.args.source == host.at_boot
    acts = row.action in ("switch", "persist", "verify", "fall_back") and not blocked_by_argument
    return acts and not host.seen.machine.container
