---
# What every scenario shares. A scenario's platforms are guests of the lab (tests/README.md), each with an optional
# `profile` and a `clocksource` to start on.
prerun: false
dependency:
  enabled: false
driver:
  name: default
  options:
    managed: false
ansible:
  cfg:
    defaults:
      callback_result_format: yaml
      display_skipped_hosts: false
  playbooks:
    create: ../common/create.yml
    destroy: ../common/destroy.yml
scenario:
  test_sequence: [create, converge, destroy]
