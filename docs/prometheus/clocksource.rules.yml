---
# Alerts on the metrics of node_exporter's time collector, 1.3.0 or newer. See docs/alerts.md.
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
