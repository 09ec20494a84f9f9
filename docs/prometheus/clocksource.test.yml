---
# promtool test rules clocksource.test.yml
rule_files:
  - clocksource.rules.yml
evaluation_interval: 1m
tests:
  - name: the watchdog gives up the TSC at minute 10, and the host falls to hpet
    interval: 1m
    input_series:
      - series: node_time_clocksource_current_info{instance="db1", device="0", clocksource="tsc"}
        values: 1x9 stale
      - series: node_time_clocksource_current_info{instance="db1", device="0", clocksource="hpet"}
        values: _x10 1x420
      - series: node_time_clocksource_available_info{instance="db1", device="0", clocksource="tsc"}
        values: 1x9 stale
    alert_rule_test:
      - {eval_time: 9m, alertname: ClocksourceChanged}
      - {eval_time: 14m, alertname: ClocksourceSlow}
      - eval_time: 10m
        alertname: ClocksourceChanged
        exp_alerts:
          - exp_labels: {severity: info, instance: db1, device: "0", clocksource: hpet}
            exp_annotations:
              summary: db1 changed its clocksource to hpet
              description: Unless a rollout did this, run timekeeping.linux.audit on the host.
              runbook: docs/runbook.md#clocksourcechanged
      - eval_time: 15m
        alertname: ClocksourceSlow
        exp_alerts: &slow
          - exp_labels: {severity: warning, instance: db1, device: "0", clocksource: hpet}
            exp_annotations:
              summary: db1 is on the slow clocksource hpet
              description: Every precise clock read is slow. Run timekeeping.linux.audit on the host for the cause.
              runbook: docs/runbook.md#clocksourceslow
      - eval_time: 15m
        alertname: ClocksourceTscLost
        exp_alerts:
          - exp_labels: {severity: warning, instance: db1, device: "0", clocksource: tsc}
            exp_annotations:
              summary: The kernel of db1 no longer offers tsc
              description: Run timekeeping.linux.audit on the host before a reboot clears the kernel's log.
              runbook: docs/runbook.md#clocksourcetsclost
      - {eval_time: 7h, alertname: ClocksourceSlow, exp_alerts: *slow}
      - {eval_time: 7h, alertname: ClocksourceChanged}
      - {eval_time: 7h, alertname: ClocksourceTscLost}

  - name: a host is down for 90 minutes, and boots on xen because its switch was never persisted
    interval: 1m
    input_series:
      - series: node_time_clocksource_current_info{instance="web1", device="0", clocksource="tsc"}
        values: 1x9 stale
      - series: node_time_clocksource_current_info{instance="web1", device="0", clocksource="xen"}
        values: _x100 1x20
      - series: node_time_clocksource_available_info{instance="web1", device="0", clocksource="tsc"}
        values: 1x9 stale _x89 1x20
    alert_rule_test:
      - {eval_time: 60m, alertname: ClocksourceChanged}
      - {eval_time: 60m, alertname: ClocksourceTscLost}
      - {eval_time: 110m, alertname: ClocksourceTscLost}
      - {eval_time: 110m, alertname: ClocksourceSlow}
      - eval_time: 110m
        alertname: ClocksourceChanged
        exp_alerts:
          - exp_labels: {severity: info, instance: web1, device: "0", clocksource: xen}
            exp_annotations:
              summary: web1 changed its clocksource to xen
              description: Unless a rollout did this, run timekeeping.linux.audit on the host.
              runbook: docs/runbook.md#clocksourcechanged

  - name: steady and new hosts on different fast sources raise nothing
    interval: 1m
    input_series:
      - series: node_time_clocksource_current_info{instance="metal", device="0", clocksource="tsc"}
        values: 1x30
      - series: node_time_clocksource_available_info{instance="metal", device="0", clocksource="tsc"}
        values: 1x30
      - series: node_time_clocksource_available_info{instance="metal", device="0", clocksource="hpet"}
        values: 1x30
      - series: node_time_clocksource_current_info{instance="new", device="0", clocksource="kvm-clock"}
        values: _x15 1x15
      - series: node_time_clocksource_current_info{instance="vm", device="0", clocksource="hyperv_clocksource_tsc_page"}
        values: 1x30
    alert_rule_test:
      - {eval_time: 25m, alertname: ClocksourceSlow}
      - {eval_time: 25m, alertname: ClocksourceChanged}
      - {eval_time: 25m, alertname: ClocksourceTscLost}

  - name: xen turns slow at minute 10, while another host on xen stays fast
    interval: 1m
    input_series:
      - series: timekeeping_speed_verdict{instance="web1", verdict="slow"}
        values: 0x9 1x20 0x10
      - series: timekeeping_speed_verdict{instance="web2", verdict="fast"}
        values: 1x40
    alert_rule_test:
      - {eval_time: 14m, alertname: ClockReadsSlow}
      - eval_time: 15m
        alertname: ClockReadsSlow
        exp_alerts:
          - exp_labels: {severity: warning, instance: web1, verdict: slow}
            exp_annotations:
              summary: Clock reads are slow on web1
              description: Run sudo /usr/local/bin/timekeeping on the host for the cause and the fix.
              runbook: docs/runbook.md#clockreadsslow
      - {eval_time: 31m, alertname: ClockReadsSlow}

  - name: time goes wrong on two hosts at minute 10, and the guard of one falls back
    interval: 1m
    input_series:
      - series: timekeeping_time_verdict{instance="db1", verdict="wrong"}
        values: 0x9 1x20
      - series: timekeeping_time_verdict{instance="db2", verdict="wrong"}
        values: 0x9 1 0x20
      - series: node_time_seconds{instance="db2"}
        values: 1000000+60x1500
      - series: timekeeping_fallback_timestamp_seconds{instance="db2"}
        values: _x11 1000600x1480
    alert_rule_test:
      - {eval_time: 10m, alertname: ClockTimeWrong}
      - {eval_time: 10m, alertname: ClockFellBack}
      - eval_time: 13m
        alertname: ClockTimeWrong
        exp_alerts:
          - exp_labels: {severity: critical, instance: db1, verdict: wrong}
            exp_annotations:
              summary: Time is wrong on db1
              description: Take the host out of service, and run sudo /usr/local/bin/timekeeping on it for the evidence.
              runbook: docs/runbook.md#clocktimewrong
      - eval_time: 11m
        alertname: ClockFellBack
        exp_alerts:
          - exp_labels: {severity: warning, instance: db2}
            exp_annotations:
              summary: db2 was taken off a TSC that was wrong
              description: Its time was wrong until then, and its reads may be slow now. Run sudo /usr/local/bin/timekeeping on the host.
              runbook: docs/runbook.md#clockfellback
      - {eval_time: 24h10m, alertname: ClockFellBack}

  - name: at minute 10 one guard stops, one loses its file, and one host goes down; an hourly guard goes on
    interval: 1m
    input_series:
      - {series: 'node_time_seconds{instance="stopped"}', values: 1000000+60x30}
      - {series: 'timekeeping_guard_last_round_timestamp_seconds{instance="stopped"}', values: 1000000+60x9 1000540x20}
      - {series: 'node_time_seconds{instance="gone"}', values: 1000000+60x30}
      - {series: 'timekeeping_guard_last_round_timestamp_seconds{instance="gone"}', values: 1000000+60x9 stale}
      - {series: 'node_time_seconds{instance="down"}', values: 1000000+60x9 stale}
      - {series: 'timekeeping_guard_last_round_timestamp_seconds{instance="down"}', values: 1000000+60x9 stale}
      - {series: 'up{instance="down"}', values: 1x9 0x20}
      - {series: 'node_time_seconds{instance="hourly"}', values: 1000000+60x30}
      - {series: 'timekeeping_guard_last_round_timestamp_seconds{instance="hourly"}', values: 1000000x30}
      - {series: 'timekeeping_guard_interval_seconds{instance="hourly"}', values: 3600x30}
      - {series: 'node_time_seconds{instance="unguarded"}', values: 1000000+60x30}
    alert_rule_test:
      - {eval_time: 14m, alertname: ClockGuardSilent}
      - eval_time: 20m
        alertname: ClockGuardSilent
        exp_alerts:
          - exp_labels: {severity: warning, instance: stopped}
            exp_annotations:
              summary: The guard of stopped has stopped checking
              description: Run systemctl status timekeeping-guard on the host, or read the log of its pod.
              runbook: docs/runbook.md#clockguardsilent
          - exp_labels: {severity: warning, instance: gone}
            exp_annotations:
              summary: The guard of gone has stopped checking
              description: Run systemctl status timekeeping-guard on the host, or read the log of its pod.
              runbook: docs/runbook.md#clockguardsilent

  - name: at minute 10 one pod hangs, and another is deleted
    interval: 1m
    input_series:
      - {series: 'up{job="pods", instance="hung"}', values: 1x9 0x100}
      - {series: 'node_time_seconds{job="pods", instance="hung", node="hung"}', values: 1000000+60x9 stale}
      - series: timekeeping_guard_last_round_timestamp_seconds{job="pods", instance="hung", node="hung"}
        values: 1000000+60x9 stale
      - {series: 'up{job="pods", instance="deleted"}', values: 1x9 stale}
      - series: timekeeping_guard_last_round_timestamp_seconds{job="pods", instance="deleted", node="deleted"}
        values: 1000000+60x9 stale
    alert_rule_test:
      - {eval_time: 14m, alertname: ClockGuardSilent}
      - eval_time: 16m
        alertname: ClockGuardSilent
        exp_alerts: &hung
          - exp_labels: {severity: warning, job: pods, instance: hung}
            exp_annotations:
              summary: The guard of hung has stopped checking
              description: Run systemctl status timekeeping-guard on the host, or read the log of its pod.
              runbook: docs/runbook.md#clockguardsilent
      - {eval_time: 100m, alertname: ClockGuardSilent, exp_alerts: *hung}

  - name: a change of the role is never verified
    interval: 1m
    input_series:
      - series: timekeeping_finding_info{instance="db1", code="change_unverified", severity="warning"}
        values: 1x130
    alert_rule_test:
      - {eval_time: 119m, alertname: ClockGuardWaiting}
      - eval_time: 2h
        alertname: ClockGuardWaiting
        exp_alerts:
          - exp_labels: {severity: warning, instance: db1, code: change_unverified}
            exp_annotations:
              summary: A change on db1 was never verified
              description: Run timekeeping.linux.remediate on the host again, to verify the change or roll it back.
              runbook: docs/runbook.md#clockguardwaiting

  - name: only the order and an uncorrected rate are critical
    interval: 1m
    input_series:
      - {series: 'timekeeping_time_verdict{instance="warp", verdict="wrong"}', values: 1x20}
      - {series: 'timekeeping_time_part_verdict{instance="warp", part="order", verdict="wrong"}', values: 1x20}
      - {series: 'timekeeping_time_part_verdict{instance="warp", part="rate", verdict="wrong"}', values: 0x20}
      - {series: 'timekeeping_time_part_verdict{instance="warp", part="offset", verdict="wrong"}', values: 0x20}
      - {series: 'timekeeping_rate_corrected{instance="warp"}', values: 0x20}
      - {series: 'timekeeping_time_verdict{instance="runaway", verdict="wrong"}', values: 1x20}
      - {series: 'timekeeping_time_part_verdict{instance="runaway", part="order", verdict="wrong"}', values: 0x20}
      - {series: 'timekeeping_time_part_verdict{instance="runaway", part="rate", verdict="wrong"}', values: 1x20}
      - {series: 'timekeeping_time_part_verdict{instance="runaway", part="offset", verdict="wrong"}', values: 1x20}
      - {series: 'timekeeping_rate_corrected{instance="runaway"}', values: 0x20}
      - {series: 'timekeeping_time_verdict{instance="corrected", verdict="wrong"}', values: 1x20}
      - {series: 'timekeeping_time_part_verdict{instance="corrected", part="order", verdict="wrong"}', values: 0x20}
      - {series: 'timekeeping_time_part_verdict{instance="corrected", part="rate", verdict="wrong"}', values: 1x20}
      - {series: 'timekeeping_time_part_verdict{instance="corrected", part="offset", verdict="wrong"}', values: 0x20}
      - {series: 'timekeeping_rate_corrected{instance="corrected"}', values: 1x20}
      - {series: 'timekeeping_time_verdict{instance="behind", verdict="wrong"}', values: 1x20}
      - {series: 'timekeeping_time_part_verdict{instance="behind", part="order", verdict="wrong"}', values: 0x20}
      - {series: 'timekeeping_time_part_verdict{instance="behind", part="rate", verdict="wrong"}', values: 0x20}
      - {series: 'timekeeping_time_part_verdict{instance="behind", part="offset", verdict="wrong"}', values: 1x20}
      - {series: 'timekeeping_rate_corrected{instance="behind"}', values: 0x20}
    alert_rule_test:
      - eval_time: 16m
        alertname: ClockTimeWrong
        exp_alerts:
          - exp_labels: {instance: warp, severity: critical, verdict: wrong}
            exp_annotations:
              summary: Time is wrong on warp
              description: Take the host out of service, and run sudo /usr/local/bin/timekeeping on it for the evidence.
              runbook: docs/runbook.md#clocktimewrong
          - exp_labels: {instance: runaway, severity: critical, verdict: wrong}
            exp_annotations:
              summary: Time is wrong on runaway
              description: Take the host out of service, and run sudo /usr/local/bin/timekeeping on it for the evidence.
              runbook: docs/runbook.md#clocktimewrong
      - eval_time: 16m
        alertname: ClockOffsetWrong
        exp_alerts:
          - exp_labels: {instance: runaway, severity: warning, part: offset, verdict: wrong}
            exp_annotations:
              summary: The clock of runaway is ahead or behind
              description: Run sudo /usr/local/bin/timekeeping on the host for the offset, its reference and the time daemon's command.
              runbook: docs/runbook.md#clockoffsetwrong
          - exp_labels: {instance: behind, severity: warning, part: offset, verdict: wrong}
            exp_annotations:
              summary: The clock of behind is ahead or behind
              description: Run sudo /usr/local/bin/timekeeping on the host for the offset, its reference and the time daemon's command.
              runbook: docs/runbook.md#clockoffsetwrong
      - eval_time: 16m
        alertname: ClockRateCorrected
        exp_alerts:
          - exp_labels: {instance: corrected, severity: warning}
            exp_annotations:
              summary: The counter of corrected runs at a wrong rate, which its time daemon corrects
              description: The time goes wrong if the daemon stops. Run sudo /usr/local/bin/timekeeping on the host for the cause.
              runbook: docs/runbook.md#clockratecorrected

  - name: a time daemon that keeps no time
    interval: 1m
    input_series:
      - {series: 'timekeeping_daemon_unsynchronized{instance="cut_off"}', values: 1x40}
      - {series: 'timekeeping_daemon_unsynchronized{instance="briefly"}', values: 1x10 0x30}
    alert_rule_test:
      - eval_time: 31m
        alertname: ClockDaemonUnsynchronized
        exp_alerts:
          - exp_labels: {instance: cut_off, severity: warning}
            exp_annotations:
              summary: The time daemon of cut_off keeps no time
              description: The clock drifts meanwhile. Run sudo /usr/local/bin/timekeeping on the host for the cause and the next step.
              runbook: docs/runbook.md#clockdaemonunsynchronized

  - name: an order that stays unknown
    interval: 1m
    input_series:
      - {series: 'timekeeping_time_part_verdict{instance="blind", part="order", verdict="unknown"}', values: 1x40}
      - {series: 'timekeeping_time_part_verdict{instance="busy", part="order", verdict="unknown"}', values: 1x19 0 1x19}
      - {series: 'timekeeping_time_part_verdict{instance="busy", part="rate", verdict="unknown"}', values: 1x40}
    alert_rule_test:
      - eval_time: 31m
        alertname: ClockOrderUnknown
        exp_alerts:
          - exp_labels: {instance: blind, severity: warning, part: order, verdict: unknown}
            exp_annotations:
              summary: The guard cannot test the CPUs of blind
              description: It may miss time that runs backwards. Run sudo /usr/local/bin/timekeeping warp --source clock on the host for the cause.
              runbook: docs/runbook.md#clockorderunknown
