"""`timekeeping compare`: what another clocksource gains a command of the user's."""

from .._change.host import Host
from .._compare.comparison import ComparisonOptions, WorkloadComparison
from .._display.layout import joined, table, wrap
from .._measure.native import NativeLoader
from .arguments import Options
from .invocation import front_end_for
from .terminal import OK, print_json, print_note, print_verdict, progress, status_line


def compare(options: Options) -> int:
    if options.argv[:1] == ["--"]:
        options.argv = options.argv[1:]
    request = ComparisonOptions(*(getattr(options, name) for name in ComparisonOptions._fields))
    with progress("Testing the clock"):
        comparison = WorkloadComparison(Host(NativeLoader(request.native_code), front_end_for(options.json)), request)
    print_note(joined([wrap(comparison.notice), *(wrap(f"warning: {text}") for text in comparison.warnings)]) + "\n")
    with status_line() as show:
        result = comparison.run(show)
    if options.json:
        print_json(result)
        return OK
    verdict, __, detail = result["summary"].partition(". ")
    unit = " s" if request.figure == "time" else ""
    rows = [(result[side], f"{result[f'{side}_median']:,g}{unit}") for side in ("current", "other")]
    medians = table(("SOURCE", "MEDIAN"), rows, right=(1,))
    print_verdict(joined([[f"{verdict}.", *wrap(detail)], medians, [f"The host is back on {result['current']}."]]), OK)
    return OK
