#!/bin/sh
# Prints, as YAML, all that the role may change, without using the collection.
sysfs=/sys/devices/system/clocksource/clocksource0

as_list() {
  echo "[$(xargs -r printf "'%s', ")]"
}

cat <<END
current: $(cat $sysfs/current_clocksource)
available: $(as_list <$sysfs/available_clocksource)
boot_id: $(cat /proc/sys/kernel/random/boot_id)
running_arguments: $(sed 's/^BOOT_IMAGE=[^ ]*//' /proc/cmdline | as_list)
menu_arguments: $(sed -n 's/^[[:space:]]*linux[[:space:]]*[^ ]*//p' /boot/grub/grub.cfg | head -n 1 | as_list)
boot_files: $(find /etc/default/grub* /boot/grub/grub.cfg* -type f -exec cksum {} + | tr ' ' : | sort | as_list)
units: $(find /etc/systemd/system ! -type d ! -lname /dev/null ! -lname '/lib/*' ! -name '*lab-*' | sort | as_list)
records: $(find /run/timekeeping /var/lib/timekeeping -type f -name '*.json' -exec grep -L '"undone": true' {} + 2>/dev/null | sort | as_list)
END
