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
      - eval_time: 15m
        alertname: ClocksourceSlow
        exp_alerts: &slow
          - exp_labels: {severity: warning, instance: db1, device: "0", clocksource: hpet}
            exp_annotations:
              summary: db1 is on the slow clocksource hpet
              description: Every precise clock read is slow. Run timekeeping.linux.audit on the host for the cause.
      - eval_time: 15m
        alertname: ClocksourceTscLost
        exp_alerts:
          - exp_labels: {severity: warning, instance: db1, device: "0", clocksource: tsc}
            exp_annotations:
              summary: The kernel of db1 no longer offers tsc
              description: Run timekeeping.linux.audit on the host before a reboot clears the kernel's log.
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
