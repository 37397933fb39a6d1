# shellcheck shell=bash disable=SC2317 # run_cases finds the cases by name
# The installed units under a live systemd, whose sandbox must leave the daemon all that it needs.
. "$(dirname "$0")/../guest/lib.sh"
# shellcheck source=/dev/null
. /ibfm/directories

readonly UNITS=/etc/systemd/system LOG=/var/log/ibfmd.log
readonly CONFIGURATION=$SYSCONFDIR/ibfm/ibfm.yaml STATE=$LOCALSTATEDIR/lib/ibfm

# The targets that every service depends on, and a log in place of the journal.
write_units() {
	local target
	mkdir -p "$UNITS/service.d" "${CONFIGURATION%/*}"
	for target in sysinit basic default; do
		printf '[Unit]\nDefaultDependencies=no\n' >"$UNITS/$target.target"
	done
	printf '[Service]\nStandardOutput=append:%s\n' "$LOG" >"$UNITS/service.d/log.conf"
	: >"$LOG"
	ln -s "$LOG" ibfmd.log
}

# As the first process of a container on h0.
start_systemd() {
	write_units
	start_on_fabric systemd unshare --pid --fork --kill-child --mount-proc \
		sh -c 'mount -t cgroup2 none /sys/fs/cgroup && mount -t tmpfs none /run &&
			container=test exec systemd --log-target=kmsg'
	wait_until has_child systemd
	wait_until inside systemctl is-active --quiet default.target 2>/dev/null
}

has_child() {
	read -r INIT <"/proc/${PID[$1]}/task/${PID[$1]}/children" || [ -n "$INIT" ]
}

inside() {
	nsenter --target "$INIT" --mount --pid --net "$@"
}

# property UNIT NAME
property() {
	inside systemctl show --value --property "$2" "$1"
}

expect_confined() {
	inside cat "/proc/$(property "$1" MainPID)/status" >process
	expect_in process '^CapBnd:\s+0+$'
	expect_in process '^Seccomp:\s+2$'
}

# What the hook may not touch is what the daemon may not.
write_hook() {
	cat >/usr/bin/hook <<-END
		#!/bin/sh
		exec >$STATE/\$IBFM_EVENT 2>&1
		touch /etc/stray || echo no files
		true </dev/ttyS1 || echo no devices
	END
	chmod +x /usr/bin/hook
}

expect_reloads() {
	echo 'routing: {engin: auto}' >"$CONFIGURATION"
	! inside systemctl reload ibfmd || fail "a bad file was reloaded"
	expect_in ibfmd.log 'ibfm.yaml:1.*engin'
	write_hook
	printf 'http: {port: 9315}\nhealth: {hook: {command: /usr/bin/hook, events: [link-down]}}\n' \
		>"$CONFIGURATION"
	inside systemctl reload ibfmd
	ip -n h0 link set lo up
	wait_until on h0 wget -q -O metrics http://127.0.0.1:9315/metrics
	expect_in metrics '^ibfm_'
	sim_do unlink leaf1 3
	wait_until grep -qs 'no devices' "$STATE/link-down"
	expect_in "$STATE/link-down" 'no files'
}

# expect_restart_after SIGNAL COUNT
expect_restart_after() {
	local ups
	ups=$(log_count ibfmd 'SUBNET UP')
	inside systemctl kill --signal "$1" ibfmd
	POLL=2 wait_up $((ups + 1))
	expect_equal "$(property ibfmd NRestarts)" "$2" "the number of restarts"
}

# expect_clean_stop UNIT
expect_clean_stop() {
	inside systemctl stop "$1"
	expect_equal "$(property "$1" Result)" success "the result of $1"
}

test_the_units_run_the_daemon() {
	local guid
	start_tree h0 h2
	start_systemd
	inside systemctl start ibfmd
	wait_active
	expect_confined ibfmd
	inside ibfm status
	expect_reloads

	unplug h0
	wait_log ibfmd 'vhca_h0 port 1 is gone'
	plug h0
	wait_log ibfmd 'vhca_h0 port 1 is back'
	wait_active

	expect_restart_after KILL 1
	expect_restart_after STOP 2 # by the watchdog
	expect_clean_stop ibfmd

	guid=0x$(port_value h0 gids/0 | cut -d : -f 5- | tr -d :)
	[ -s "$STATE/$guid/state.db" ] || fail "no state in $STATE/$guid"
	inside systemctl start "ibfmd@$guid"
	inside systemctl reload "ibfmd@$guid"
	expect_clean_stop "ibfmd@$guid"
	expect_not_in ibfmd.log 'not permitted|denied|Read-only'
}

run_cases "$@"
