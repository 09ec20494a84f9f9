"""A simulated host's time daemon and RTC, with the limits of the real ones."""

from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import (
    ClockChecks,
    DaemonReport,
    Frequency,
    MeasuredRate,
    NtpStatus,
    OffsetReading,
    References,
)
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.checks import Checker
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.rate import ClockSnapshot, Sample

TSC_KHZ = 2_500_000
CHRONY_POLL_S = 1024


class SimulatedChecker(Checker):
    def __init__(self, host):
        self.host = host

    def learned_ppm(self):
        most = 100_000 if self.host.state["daemon"] == "chronyd" else 499.8
        return max(-most, min(most, self.host.ppm(self.host.current())))

    def cheap_checks(self):
        state = self.host.state
        if not state["daemon"]:
            return ClockChecks(NtpStatus(False, 0.0))
        bound = OffsetReading("adjtimex", 0.0, 0.1 + abs(state["ahead_s"]))
        return ClockChecks(NtpStatus(True, self.learned_ppm() + state["slewing_ppm"], bound))

    def vdso_error_ns(self, seen):
        return 0

    def references(self, ntp, earlier=None):
        state = self.host.state
        rtc = OffsetReading("rtc", self.host.rtc_behind_s(), 0.5) if state["rtc"] else None
        if state["daemon"] != "chronyd":
            return References(state["daemon"] or "", ntp.offset, None, rtc)
        rate = MeasuredRate(self.learned_ppm(), 1.0, "chronyc")
        report = DaemonReport("chronyd", True, sample_age_s=self.host.now % CHRONY_POLL_S)
        return References("chronyd", OffsetReading("chronyc", state["ahead_s"], 0.01), rate, rtc, report=report)

    def tsc_frequency(self):
        host = self.host
        return Frequency(TSC_KHZ * (1e6 + host.ppm("tsc")) / (1e6 + host.ppm(host.current())), 20.0)

    def with_rate(self, found):
        host = self.host
        host.rates_measured += 1
        if not host.state["rtc"]:
            return found._replace(rate_problem="No RTC.")
        return found._replace(rate=MeasuredRate(host.ppm_against_rtc(), 300.0, "rtc"))

    def moment(self, before, rate, samples):
        host = self.host
        if not (samples and host.state["rtc"]):
            return ClockSnapshot(host.asleep_s, host.set_by_s)
        host.rtc_samples += 1
        offset = OffsetReading("rtc", host.rtc_behind_s(), 0.001)
        return ClockSnapshot(
            host.asleep_s,
            host.set_by_s,
            Sample(host.rtc_s, host.now - 0.0005, host.now + 0.0005),
            offset,
            host.state["rtc_read_s"],
        )
