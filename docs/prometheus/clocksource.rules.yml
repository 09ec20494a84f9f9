---
# Alerts on the metrics of node_exporter's time collector, 1.3.0 or newer. See docs/reference/metrics.md.
groups:
  - name: clocksource
    rules:
      - alert: ClocksourceSlow
        expr: >-
          node_time_clocksource_current_info{
            clocksource=~"hpet|acpi_pm|pit|jiffies|refined-jiffies|hyperv_clocksource_msr|hyperv_clocksource"
          }
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is on the slow clocksource {{ $labels.clocksource }}"
          description: Every precise clock read is slow. Run timekeeping.linux.audit on the host for the cause.
          runbook: docs/runbook.md#clocksourceslow

      # A window, not an offset: it also sees a change across the gap that a reboot leaves.
      - alert: ClocksourceChanged
        expr: >-
          node_time_clocksource_current_info
          and ignoring (clocksource)
          count without (clocksource) (last_over_time(node_time_clocksource_current_info[6h])) > 1
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} changed its clocksource to {{ $labels.clocksource }}"
          description: Unless a rollout did this, run timekeeping.linux.audit on the host.
          runbook: docs/runbook.md#clocksourcechanged

      # The last line keeps a host that is merely down from firing.
      - alert: ClocksourceTscLost
        expr: >-
          (
            last_over_time(node_time_clocksource_available_info{clocksource="tsc"}[6h])
            unless node_time_clocksource_available_info{clocksource="tsc"}
          )
          and ignoring (clocksource) node_time_clocksource_current_info
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The kernel of {{ $labels.instance }} no longer offers tsc"
          description: Run timekeeping.linux.audit on the host before a reboot clears the kernel's log.
          runbook: docs/runbook.md#clocksourcetsclost

  # Alerts on the guard's metrics, which node_exporter's textfile collector serves.
  - name: timekeeping-guard
    rules:
      - alert: ClockReadsSlow
        expr: timekeeping_speed_verdict{verdict="slow"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Clock reads are slow on {{ $labels.instance }}"
          description: Run sudo /usr/local/bin/timekeeping on the host for the cause and the fix.
          runbook: docs/runbook.md#clockreadsslow

      # The delay leaves the guard time to fall back, or to find that a second test does not confirm a warp.
      # It leaves out the hosts of the next two alerts, and so also serves a guard that reports no parts.
      - alert: ClockTimeWrong
        expr: >-
          timekeeping_time_verdict{verdict="wrong"} == 1
          unless ignoring (verdict, part) (
            timekeeping_time_part_verdict{part="order", verdict="wrong"} == 0
            and ignoring (verdict, part)
            (timekeeping_time_part_verdict{part="rate", verdict="wrong"} == 0 or timekeeping_rate_corrected == 1)
          )
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "Time is wrong on {{ $labels.instance }}"
          description: Take the host out of service, and run sudo /usr/local/bin/timekeeping on it for the evidence.
          runbook: docs/runbook.md#clocktimewrong

      - alert: ClockOrderUnknown
        expr: timekeeping_time_part_verdict{part="order", verdict="unknown"} == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "The guard cannot test the CPUs of {{ $labels.instance }}"
          description: It may miss time that runs backwards. Run sudo /usr/local/bin/timekeeping warp --source clock on the host for the cause.
          runbook: docs/runbook.md#clockorderunknown

      - alert: ClockOffsetWrong
        expr: timekeeping_time_part_verdict{part="offset", verdict="wrong"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The clock of {{ $labels.instance }} is ahead or behind"
          description: Run sudo /usr/local/bin/timekeeping on the host for the offset, its reference and the time daemon's command.
          runbook: docs/runbook.md#clockoffsetwrong

      - alert: ClockDaemonUnsynchronized
        expr: timekeeping_daemon_unsynchronized == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "The time daemon of {{ $labels.instance }} keeps no time"
          description: The clock drifts meanwhile. Run sudo /usr/local/bin/timekeeping on the host for the cause and the next step.
          runbook: docs/runbook.md#clockdaemonunsynchronized

      - alert: ClockRateCorrected
        expr: timekeeping_rate_corrected == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The counter of {{ $labels.instance }} runs at a wrong rate, which its time daemon corrects"
          description: The time goes wrong if the daemon stops. Run sudo /usr/local/bin/timekeeping on the host for the cause.
          runbook: docs/runbook.md#clockratecorrected

      # The ages are by the host's own clock, which wrote the timestamps and may be far off.
      - alert: ClockFellBack
        expr: node_time_seconds - timekeeping_fallback_timestamp_seconds < 24 * 3600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} was taken off a TSC that was wrong"
          description: Its time was wrong until then, and its reads may be slow now. Run sudo /usr/local/bin/timekeeping on the host.
          runbook: docs/runbook.md#clockfellback

      # The second part is for a metrics file that has gone, as one under /run does with a reboot. The third is for
      # a pod that hangs: it serves the host's time too, so only its failed scrapes show that.
      - alert: ClockGuardSilent
        expr: >-
          node_time_seconds - timekeeping_guard_last_round_timestamp_seconds
            > 3 * (timekeeping_guard_interval_seconds or 0 * node_time_seconds + 60)
          or
          node_time_seconds
            and last_over_time(timekeeping_guard_last_round_timestamp_seconds[1h])
            unless timekeeping_guard_last_round_timestamp_seconds
          or
          up == 0
            and on (job, instance) last_over_time(timekeeping_guard_last_round_timestamp_seconds{node!=""}[1d])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The guard of {{ $labels.instance }} has stopped checking"
          description: Run systemctl status timekeeping-guard on the host, or read the log of its pod.
          runbook: docs/runbook.md#clockguardsilent

      - alert: ClockGuardWaiting
        expr: timekeeping_finding_info{code="change_unverified"}
        for: 2h
        labels:
          severity: warning
        annotations:
          summary: "A change on {{ $labels.instance }} was never verified"
          description: Run timekeeping.linux.remediate on the host again, to verify the change or roll it back.
          runbook: docs/runbook.md#clockguardwaiting
