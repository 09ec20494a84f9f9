---
# change.yml handles a hook that fails.
- name: Drain the host
  ansible.builtin.include_tasks:
    file: "{{ __clocksource_run.settings.before_reboot }}"
    apply:
      ignore_unreachable: false
      ignore_errors: false
  when: __clocksource_run.next == 'reboot' and __clocksource_run.settings.before_reboot | length > 0

- name: Reboot the host
  ansible.builtin.reboot:
    msg: Rebooting to change the clocksource
    reboot_timeout: "{{ __clocksource_run.settings.reboot_timeout }}"
  register: __clocksource_reboot
  ignore_errors: true  # the next task judges a failure
  ignore_unreachable: true
  when: __clocksource_run.next == 'reboot'

- name: Verify the host after its reboot, or roll back
  timekeeping.linux.clocksource_engine:
    phase: rebooted
  register: __clocksource_run

- name: Bring the host back into service
  ansible.builtin.include_tasks:
    file: "{{ __clocksource_run.settings.after_reboot }}"
    apply:
      ignore_unreachable: false
      ignore_errors: false
  when: __clocksource_run.next == 'after_reboot'

- name: Record that the host is back in service
  timekeeping.linux.clocksource_engine:
    phase: undrained
  register: __clocksource_run
