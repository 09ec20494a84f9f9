"""Runs a command in turn on the running clocksource and on another, and always returns the host to the first."""

import random
import signal
import statistics
from contextlib import contextmanager
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Optional, Tuple

from .._change.engine import Engine
from .._change.host import Host
from .._change.outcomes import Outcome
from .._change.result import Result
from .._change.settings import Settings
from .._codes import Code, CodeName
from .._errors import Refusal, TimekeepingError, with_full_stop
from .._host.machine import isolated_cpus
from .._host.source_names import require_source_name
from .._limits import COMPARE_PAIRS, COMPARE_SECONDS, require_between
from .._measure.warp.cpus import format_cpu_list
from .ratio import LEAST_PAIRS, SAME_WITHIN, judge, other_goes_first
from .trial import Trial
from .workload import Workload

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_VERDICT_WORDS = {"faster": "faster", "slower": "slower", "no_difference": f"as fast, to within {SAME_WITHIN:.0%},"}


class ComparisonOptions(NamedTuple):
    """The options of one comparison. The module clocksource_compare documents each field."""

    argv: List[str]
    name: str
    figure: str
    pattern: Optional[str]
    pairs: int
    budget: float
    timeout: float
    user: Optional[str]
    accept_inconclusive: bool
    include_isolated: bool
    native_code: bool


class WorkloadComparison:
    """Compares how fast one command runs on two clocksources."""

    def __init__(self, host: Host, request: ComparisonOptions) -> None:
        """Checks the options and tests the host, without changing it. Raises if a switch would be refused."""
        require_source_name(request.name)
        require_between("pairs", request.pairs, *COMPARE_PAIRS)
        for option in ("budget", "timeout"):
            require_between(option, getattr(request, option), *COMPARE_SECONDS)
        self._host = host
        self._request = request
        self._workload = Workload(request.argv, request.figure, request.pattern, request.timeout, request.user)
        isolated = isolated_cpus(host.root)
        if isolated and not request.include_isolated:
            raise Refusal(
                f"Each switch stops every CPU for a moment, also the isolated ones ({format_cpu_list(isolated)}). To "
                "accept that, set include_isolated (in the tool, --include-isolated).",
                Code.HAS_ISOLATED_CPUS,
            )
        self._settings = Settings(
            name=request.name,
            runtime=True,
            warp_test={"include_isolated": request.include_isolated},
            accept_inconclusive=request.accept_inconclusive,
            native_code=request.native_code,
            trial=True,
        )
        planned = _require_switch(Engine(host, self._settings, check_mode=True).plan().result)
        self.cleans_up = planned.resumed
        self.warnings = planned.warnings
        self.notice = (
            f"The comparison runs the command up to {2 * request.pairs + 1} times, "
            f"for about {request.budget:g} s at most, and "
            f"switches the clocksource up to {2 * request.pairs + 2} times. Each switch stops all CPUs for a moment, "
            "and the kernel calls the clock unsynchronized until the time daemon's next update."
        )

    def run(self, show: Callable[[str], None]) -> Dict[str, Any]:
        """Measures the pairs, restores the clocksource and returns the result. `show` gets each line of progress."""
        trial = Trial(self._host, self._settings)
        pairs = []
        with _always_restoring(trial.end):
            if not self.cleans_up:
                self._workload.measure()  # warms the caches, and makes a bad command fail before any switch
            plan = trial.begin()
            change = plan.change
            self.warnings = _require_switch(plan.result).warnings
            if change is None:
                raise Refusal(plan.result.reason, Code.NOTHING_TO_COMPARE)

            def measure(on_other: bool) -> float:
                trial.select(change, on_other)
                figure = self._workload.measure()
                trial.require_on(change, on_other)
                return figure

            for other_first in self._each_pair(show):
                first = measure(other_first)
                second = measure(not other_first)
                pairs.append((second, first) if other_first else (first, second))
        return self._result(pairs, str(change.before.current), str(change.target))

    def _each_pair(self, show: Callable[[str], None]) -> Iterator[bool]:
        """Yields, for each pair of runs, whether the other clocksource goes first.

        Only the number of pairs and the time budget end the series. Stopping at a good result would make the confidence
        interval wrong.
        """
        request = self._request
        started = self._host.uptime()
        for done, other_first in zip(range(request.pairs), other_goes_first(random.Random())):
            spent_s = self._host.uptime() - started
            # Stop if one more pair of average length would exceed the budget.
            if done and spent_s + spent_s / done > request.budget:
                return
            show(f"Pair {done + 1} of {request.pairs}, after {spent_s:.0f} s")
            yield other_first

    def _result(self, pairs: List[Tuple[float, float]], current: str, other: str) -> Dict[str, Any]:
        estimate = judge(pairs, self._request.figure == "higher")
        figure = self._request.figure
        medians = [float(f"{statistics.median(figures):.6g}") for figures in zip(*pairs)]
        summary = f"Whether the command is faster on {other} than on {current} is unknown."
        if estimate.verdict in _VERDICT_WORDS:
            word = "as" if estimate.verdict == "no_difference" else "than"
            summary = f"The command is {_VERDICT_WORDS[estimate.verdict]} on {other} {word} on {current}."
        if estimate.ratio is None:
            detail = f"A verdict needs {LEAST_PAIRS} pairs of runs, and only {estimate.pairs} fitted into the budget."
        else:
            detail = (
                f"On {other} its {'time' if figure == 'time' else 'number'} is {estimate.ratio:g} times that on "
                f"{current} (95% interval: {estimate.low:g} to {estimate.high:g}, from {estimate.pairs} pairs)."
            )
        if estimate.verdict == "inconclusive":
            detail += " More pairs, a larger budget or a quieter host would narrow that."
        if self._workload.first_figure:
            detail += f" {self._workload.first_figure}"
        figures = {"current": current, "other": other, "current_median": medians[0], "other_median": medians[1]}
        return {**estimate._asdict(), **figures, "summary": f"{summary} {detail}"}


def _require_switch(result: Result) -> Result:
    """Returns the engine's result if its outcome is a switch. Raises for every other outcome."""
    if result.outcome == Outcome.CHANGED:
        return result
    if result.outcome == Outcome.UNCHANGED:
        raise Refusal(
            f"There is no other clocksource to compare with. {result.reason} Name one.", Code.NOTHING_TO_COMPARE
        )
    error_class = Refusal if result.outcome == Outcome.REFUSED else TimekeepingError
    raise error_class(result.reason, CodeName(result.code))


@contextmanager
def _always_restoring(restore: Callable[[], str]) -> Iterator[None]:
    """Runs the block and then always calls `restore`, which returns a sentence on the state of the host.

    A signal ends the block, but cannot interrupt `restore`. The sentence is added to the message of an error.
    """
    earlier_handlers = {number: signal.getsignal(number) for number in _SIGNALS}
    for number, handler in earlier_handlers.items():
        is_under_nohup = number == signal.SIGHUP and handler == signal.SIG_IGN
        if not is_under_nohup:
            signal.signal(number, signal.default_int_handler)
    failure: Optional[BaseException] = None
    try:
        yield
    except BaseException as error:  # pylint: disable=broad-except  # the error is raised again below
        failure = error
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    try:
        state = restore()
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)
    if isinstance(failure, KeyboardInterrupt):
        raise TimekeepingError(f"The comparison was interrupted. {state}", Code.INTERRUPTED)
    if isinstance(failure, TimekeepingError):
        failure.args = (f"{with_full_stop(failure)} {state}",)
    if failure:
        raise failure
