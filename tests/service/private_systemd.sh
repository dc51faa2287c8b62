#!/bin/sh
# Runs in new PID, mount, cgroup and network namespaces: installs a rig's service on a private
# copy of /etc, and becomes a systemd manager that knows of nothing else.
set -eu
anfisd=$1 config=$2
mount -t tmpfs -o mode=755 tmpfs /run
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mkdir -p /run/systemd/system /run/log/journal /run/units /run/etc /run/etc-work
mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/etc-work overlay /etc
mount -t tmpfs tmpfs /var/log
rm -f /etc/machine-id
systemd-id128 new > /etc/machine-id
mkdir -p /etc/systemd/journald.conf.d
printf '[Journal]\nReadKMsg=no\nAudit=\n' > /etc/systemd/journald.conf.d/private.conf

"$anfisd" install "$config" --root /
systemd-sysusers anfisd.conf
cp /etc/systemd/system/anfisd@.service /run/units/
mkdir /run/units/anfisd@.service.d  # the manager itself forgets the result at the restart
printf '[Service]\nExecStopPost=/bin/echo ended by $SERVICE_RESULT\n' \
    > /run/units/anfisd@.service.d/result.conf
for target in default basic; do printf '[Unit]\n' > /run/units/$target.target; done

/lib/systemd/systemd-journald &
export XDG_CONFIG_HOME=/etc XDG_STATE_HOME=/run/state XDG_CACHE_HOME=/run/cache
export XDG_RUNTIME_DIR=/run SYSTEMD_UNIT_PATH=/run/units
/lib/systemd/systemd --user
