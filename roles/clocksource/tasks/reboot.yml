---
# A drain that never reached its host must not count as done, even in a play that ignores unreachable hosts.
- name: Drain the host
  ansible.builtin.include_tasks:
    file: "{{ __clocksource_settings.before_reboot }}"
    apply:
      ignore_unreachable: false
  when: __clocksource_settings.before_reboot | length > 0

- name: Reboot
  ansible.builtin.reboot:
    msg: Rebooting to change the clocksource
    reboot_timeout: "{{ __clocksource_settings.reboot_timeout }}"
  register: __clocksource_rebooted

- name: Verify the boot
  ansible.builtin.import_tasks: verify.yml
  vars:
    __clocksource_stage: rebooted

- name: Bring the host back into service
  ansible.builtin.include_tasks:
    file: "{{ __clocksource_settings.after_reboot }}"
    apply:
      ignore_unreachable: false
  when: __clocksource_settings.after_reboot | length > 0
