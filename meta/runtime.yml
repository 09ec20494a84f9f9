---
requires_ansible: ">=2.16.0"
action_groups:
  all:
    - metadata: {extend_group: [native]}
    - clocksource_info
    - clocksource_report
    - clocksource_service
    - clocksource_switch
    - clocksource_tool
    - kernel_args
  native:  # those that take native_code
    - clock_callers_info
    - clocksource_compare
    - clocksource_facts
    - clocksource_guard
    - time_warp_test
    - vdso_benchmark
