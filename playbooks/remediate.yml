---
# Assesses every host, then changes those that need it, in batches. docs/reference/options.md has its variables.
- name: Remediate
  ansible.builtin.import_playbook: rollout/plays.yml
  tags: [timekeeping, timekeeping_remediate]
  vars:
    __clocksource_kind: remediate
