---
# Each task does nothing unless __clocksource_run.next says that its step is due. So a run that finishes an
# interrupted change can skip to the last hook.
- name: Prepare, change and check the host
  block:
    # A hook that never reached its host must not count as done, even in a play that ignores unreachable hosts.
    - name: Prepare the host for the change
      ansible.builtin.include_tasks:
        file: "{{ __clocksource_run.settings.before_change }}"
        apply:
          ignore_unreachable: false
          ignore_errors: false
      when: __clocksource_run.next == 'before_change'

    - name: Change and verify the prepared host
      timekeeping.linux.clocksource_engine:
        phase: prepared
      register: __clocksource_run

    - name: Drain, reboot, verify and undrain
      ansible.builtin.include_tasks: reboot.yml
      when: __clocksource_run.next in ['reboot', 'after_reboot']

    - name: Check the host's health
      ansible.builtin.include_tasks:
        file: "{{ __clocksource_run.settings.after_change }}"
        apply:
          ignore_unreachable: false
          ignore_errors: false
      when: __clocksource_run.next == 'after_change'

    - name: Record that the host passed its health check
      timekeeping.linux.clocksource_engine:
        phase: healthy
      register: __clocksource_run

  rescue:
    - name: Handle the failed hook
      timekeeping.linux.clocksource_engine:
        phase: failed
      register: __clocksource_run

- name: Set the result
  ansible.builtin.import_tasks: result.yml
