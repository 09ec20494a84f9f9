---
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --action=fall_back}
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --switch}
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --act-on-node=/node/clocksource}
# Root owns the file that selects the clocksource, so no capability is needed for that. SYSLOG reads the kernel's log.
- {op: replace, path: /spec/template/spec/securityContext/runAsNonRoot, value: false}
- {op: add, path: /spec/template/spec/securityContext/runAsUser, value: 0}
- {op: add, path: /spec/template/spec/containers/0/securityContext/capabilities/add, value: [SYSLOG]}
# Not under /sys, where the runtime's AppArmor profile forbids writing.
- op: replace
  path: /spec/template/spec/containers/0/volumeMounts
  value:
    - {name: clocksource, mountPath: /node/clocksource}
    - {name: run, mountPath: /run/timekeeping}
    - {name: record, mountPath: /var/lib/timekeeping}
- op: replace
  path: /spec/template/spec/volumes
  value:
    - name: clocksource
      hostPath: {path: /sys/devices/system/clocksource/clocksource0, type: Directory}
    - name: run
      hostPath: {path: /run/timekeeping, type: DirectoryOrCreate}
    - name: record
      hostPath: {path: /var/lib/timekeeping, type: DirectoryOrCreate}
