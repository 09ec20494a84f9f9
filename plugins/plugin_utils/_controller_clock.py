"""The controller's own clock, as one more reference for a host's offset."""

from collections.abc import Sequence
from typing import Any

from ..module_utils._diagnosis.facts import parse_facts, published, with_offset
from ..module_utils._diagnosis.offset import Offset, vote, weigh, weigh_all
from ..module_utils._host.records import OffsetReading
from ..module_utils._measure.checks import Checker
from ..module_utils._measure.native import NativeLoader
from ._old_python import marked_unsafe


def with_controller(record: dict[str, Any], by_controller: Sequence[float], by_host: Sequence[float]) -> None:
    """Judges the published facts' offset again. Each clock was read twice, the controller's around the host's."""
    most = by_host[0] - by_controller[0]
    least = by_host[1] - by_controller[1]
    bracket = OffsetReading("controller", (most + least) / 2, abs(most - least) / 2)
    found = record["correctness"]
    limit_s = float(found["max_offset_s"])
    if weigh(bracket, limit_s).verdict in ("unknown", found["offset"]):  # it would change nothing
        return
    own = own_offset(limit_s)
    if own.verdict != "ok":
        return
    error_s = bracket.error_s + abs(own.seconds or 0) + (own.error_s or 0)
    reference = weigh(OffsetReading("controller", round(bracket.seconds, 6), round(error_s, 6)), limit_s)
    facts = parse_facts(record)
    judged = with_offset(facts, vote([*facts.correctness.offset_references, reference], limit_s))
    record.update(marked_unsafe(published(judged)))


def own_offset(limit_s: float) -> Offset:
    """Right only by a daemon that nothing contradicts, since a laptop that slept must not make a fleet wrong."""
    checker = Checker(NativeLoader(allowed=False))
    known = checker.references(checker.discipline().ntp)
    return vote(weigh_all(known, limit_s, rtc_is_virtual=True, runs_away=False) if known.by_daemon else [], limit_s)
