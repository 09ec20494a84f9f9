---
# The playbooks' own variables, for docs/reference/options.md and for the warning about misspelt names.
# The role's are in roles/clocksource/meta/argument_specs.yml.
audit:
  clocksource_audit_checks:
    description: Check that the time is right. With V(false), no host's time is called V(ok). It may differ by host.
    type: bool
    default: true
  clocksource_audit_rate:
    description:
      - Time each clock against a second one even where chrony already shows its rate. That takes 1 to 5 s.
      - It may differ by host.
    type: bool
    default: false
  clocksource_audit_benchmark:
    description:
      - Time every clock call. The verdicts do not depend on it. It may differ by host.
      - Without native code, the default is V(false).
    type: bool
    default: true
  clocksource_audit_callers:
    description: Count clock system calls by process for a few seconds. It needs root, and may differ by host.
    type: bool
    default: false
  clocksource_audit_fail_on_slow:
    description: Exit with 2, after writing the report, if a host is slow and not muted, or if no host gave facts.
    type: bool
    default: false
  clocksource_audit_fail_on_wrong:
    description: Exit with 2, after writing the report, if a host's time is wrong and not muted, or if no host gave facts.
    type: bool
    default: false
  clocksource_report_merge:
    description: Other C(report.json) files, whose hosts join this report.
    type: list
    elements: path
    default: []
report:
  clocksource_report_dir:
    description: The directory for the report.
    type: path
    default: ./clock-report
  clocksource_report_baseline:
    description:
      - An earlier C(report.json) to compare with. The report's own stands for each host's last audit, and is the
        default of an audit.
      - An empty value turns the comparison off.
    type: path
  clocksource_report_group_by:
    description: Host variables to total the report by, beside the inventory's groups.
    type: list
    elements: str
    default: []
  clocksource_ignore_findings:
    description: The codes of findings to mute. It may differ by host.
    type: list
    elements: str
    default: []
rollout:
  clocksource_batches:
    description: The batch sizes after the canaries, in hosts or in percent of those that will change. The last one repeats.
    type: list
    default: ["5%", "25%"]
  clocksource_soak:
    description: The seconds for which a batch must stay healthy before the next one starts.
    type: int
    default: 30
  clocksource_spread_by:
    description: The name of a host variable. No two hosts with the same value of it share a batch.
    type: str
  clocksource_plan:
    description: The C(report.json) of an approved plan. Only its hosts and its actions run.
    type: path
  clocksource_fail_on_no_change:
    description: Exit with 2 if C(remediate) leaves a slow or wrong host unfixed.
    type: bool
    default: false
