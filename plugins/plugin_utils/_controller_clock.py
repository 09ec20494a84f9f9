"""Uses the controller's clock as one more reference for a host's offset."""

from collections.abc import Sequence
from typing import Any

from ..module_utils._diagnosis.facts import parse_facts, published, with_offset
from ..module_utils._diagnosis.offset import Offset, vote, weigh, weigh_all
from ..module_utils._host.records import OffsetReading
from ..module_utils._measure.checks import Checker
from ..module_utils._measure.native import NativeLoader
from ._old_python import marked_unsafe


def add_controller_reference(record: dict[str, Any], by_controller: Sequence[float], by_host: Sequence[float]) -> None:
    """Judges the offset in the published facts `record` again, with the controller as a reference.

    Updates `record` in place. Each clock was read twice: the controller's before and after the task, and the host's at
    the start and the end of the module.
    """
    largest_offset = by_host[0] - by_controller[0]
    smallest_offset = by_host[1] - by_controller[1]
    bracket = OffsetReading(
        "controller", (largest_offset + smallest_offset) / 2, abs(largest_offset - smallest_offset) / 2
    )
    correctness = record["correctness"]
    limit_s = float(correctness["max_offset_s"])
    if weigh(bracket, limit_s).verdict in ("unknown", correctness["offset"]):  # this reference would change nothing
        return
    controller_offset = own_offset(limit_s)
    if controller_offset.verdict != "ok":
        return
    error_s = bracket.error_s + abs(controller_offset.seconds or 0) + (controller_offset.error_s or 0)
    reference = weigh(OffsetReading("controller", round(bracket.seconds, 6), round(error_s, 6)), limit_s)
    facts = parse_facts(record)
    judged = with_offset(facts, vote([*facts.correctness.offset_references, reference], limit_s))
    record.update(marked_unsafe(published(judged)))


def own_offset(limit_s: float) -> Offset:
    """Returns the offset of the controller's own clock.

    It is `ok` only if a time daemon says so and no other reference disagrees. Otherwise a laptop that has slept could
    make a whole fleet look wrong.
    """
    checker = Checker(NativeLoader(allowed=False))
    known = checker.references(checker.cheap_checks().ntp)
    return vote(
        weigh_all(known, limit_s, rtc_is_virtual=True, rate_is_uncorrected=False) if known.by_daemon else [], limit_s
    )
