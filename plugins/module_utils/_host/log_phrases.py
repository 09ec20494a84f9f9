"""What the kernel and the time daemons say about clocks, as patterns. No other text of a log leaves a host.

A line that `_logs` learns to read needs its wording here, or it is shown as <hidden>.
"""

_NAME = r"[\w.@-]{1,40}"  # of a clocksource
_NUMBER = r"[-+]?\d+(?:\.\d+)?"
_HEX = r"[0-9a-f]{1,16}"
_CPUS = r"\d[\d,-]*"

_DAY = r"(?:[A-Z][a-z]{2} )?(?:[A-Za-z]{3} +\d\d? |\d{4}-\d\d-\d\d[T ])"
_DATE = rf"{_DAY}\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d| [A-Z]{{3,5}}\b| \d{{4}}\b)?"
_UPTIME = r"\[ *\d+\.\d+\](?:\[ *[TC]\d+\])?"
_PROGRAM = r"(?:kernel|vmunix|systemd(?:-journald?|-timesyncd)?|chronyd|ntpd)(?:\[\d+\])?:"

# What dmesg, syslog and the journal write before a message.
_PREFIXES = (
    rf"(?:{_DATE}|{_UPTIME}) [\w.-]+ (?:\w+\.\w+ )?{_PROGRAM}",
    rf"\[{_DATE}\]:?|{_DATE}|{_UPTIME}|{_PROGRAM}",
    r"^(?:<\d+>|\d+,\d+,\d+,[-c+](?:,caller=[TC]\d+)?;)",
    r"(?:^[\w.-]+: )?kern *: *[a-z]+ *:",
    r"(?:clocksource|tsc|arch_timer|watchdog|rcu|ACPI|PM|INFO):",
)

# Every reason that a kernel from 3.10 to 7.1 gives to mark_tsc_unstable.
_REASONS = (
    r"TSCs unsynchronized|could not calculate TSC khz|cpufreq changes(?: on SMP)?|boot parameter|clocksource watchdog"
    r"|TSC halts in idle(?: states deeper than C2)?|TSC halt in AMD C1E|check_tsc_sync_source failed|UV BIOS"
    r"|KVM discovered backwards TSC|running on Hyper-V"
)
_DEMOTIONS = (
    rf"(?:Marking )?TSC unstable due to(?: (?:{_REASONS}))?|Marking TSC unstable",
    r"(?:Measured \d+ )?cycles TSC warp between CPUs(?:, turning off TSC clock)?",
    rf"(?:CPUs {_CPUS} )?(?:ahead of|behind) CPU \d+ for clocksource {_NAME}",
    rf"(?:Marking clocksource {_NAME}|tsc(?:-early)?) unstable due to (?:inter CPU|frequency) skew",
    rf"Clocksource {_NAME} unstable \(delta(?: = {_NUMBER} ns\))?",
    rf"Marking clocksource '{_NAME}' as unstable(?:,? because the skew(?: is too large)?)?",
)
_WATCHDOG = (
    r"timekeeping watchdog(?: on CPU\d+)?:",
    rf"'{_NAME}'(?= (?:wd|cs)_n)|(?:wd|cs)_nsec: {_NUMBER}",
    rf"(?:wd|cs)_now: {_HEX}(?: (?:wd|cs)_last: {_HEX})?(?: mask: {_HEX})?",
    rf"(?:Watchdog|Clocksource) +{_NAME} interval: +\d+(?:ns)?",
    rf"(?:{_NAME} )?(?:excessive )?read-back delay(?: of \d+ns)?(?: vs\. limit of \d+ns)?(?:,? (?:only )?\d+ns)?",
    rf"Clocksource '{_NAME}' skewed {_NUMBER} ns \({_NUMBER} ms\)"
    rf" over watchdog '{_NAME}' interval of \d+ ns(?: \(\d+ ms\))?",
    r"attempt \d+|marking (?:tsc(?:-early)? )?unstable|clock-skew test skipped",
    r"(?:Long readout interval, )?skipping watchdog check",
    r"Watchdog (?:remote CPU \d+ )?read timed out",
)
_OTHER_KERNEL_LINES = (
    rf"TSC ADJUST compensate(?:: CPU\d+ observed {_NUMBER} warp\. Adjust: {_NUMBER})?",
    rf"TSC freq recalibrated by \[(?:HPET|PM_TIMER)\]:\s+{_NUMBER} MHz",
    r"Enabling (?:local|global) workaround for"
    r"(?: (?:ARM|Allwinner|Freescale|HiSilicon) erratum (?:[a\d]\d+|UNKNOWN\d)| broken CNTx_CVAL_EL1)?",
    r"Low-level resume complete|Waking up from system sleep(?: state S\d)?|suspend exit",
    r"BUG: soft lockup(?: - CPU#\d+ stuck for \d+s)?",
    r"rcu(?:_sched|_preempt|_bh)? (?:self-)?detected stalls?(?: on CPUs/tasks| on CPU)?",
)
_DAEMON_LINES = (
    r"Time jumped backwards(?:, rotating)?|Backward time jump detected|Time has been changed",
    r"Can't synchronise: no (?:majority|selectable sources|reachable sources)|no servers reachable",
    r"(?:Selected source|Timed out waiting for reply from) [\da-f\[\]]+[.:][\da-f.:\[\]]+",
    rf"frequency error {_NUMBER} PPM exceeds tolerance(?: \d+ PPM)?",
    rf"Frequency {_NUMBER} \+/- {_NUMBER} ppm read from(?: /var/lib/chrony/(?:chrony\.)?drift)?",
    rf"System clock (?:wrong|was stepped) by {_NUMBER} seconds(?:, adjustment started)?",
    rf"Adjustment of {_NUMBER} seconds exceeds the allowed maximum(?: of {_NUMBER} seconds)?",
    rf"time correction of {_NUMBER} seconds exceeds sanity limit(?: \(\d+\))?",
    rf"(?:time reset|(?:0\.0\.0\.0 {_HEX} {_HEX} )?clock_step|CLOCK: time stepped by) {_NUMBER}(?: s\b)?",
)

PHRASE = "|".join((*_PREFIXES, *_DEMOTIONS, *_WATCHDOG, *_OTHER_KERNEL_LINES, *_DAEMON_LINES))
