---
- name: Read the clock's state
  timekeeping.linux.clocksource_facts:
  register: __clocksource_facts
  ignore_errors: true  # the plan and the verification judge a failure
  when: not hostvars[inventory_hostname] | timekeeping.linux._unsupported_connection
