#!/bin/bash
# ibfmd as a program: its options, port, state, socket, signals and installation.
# shellcheck disable=SC2317 # cases are called by name
source "$(dirname "$0")/lib.sh"

small_fabric() {
	generate fattree2 4 >fabric.topo
	start_sim fabric.topo
}

running_daemon() {
	small_fabric
	start_ibfmd "$@"
	wait_up
}

# refuses STATUS PATTERN OPTION...: a daemon on the fabric exits so, with one line of error.
refuses() {
	expect_status "$1" on_fabric ibfmd --socket other.sock --state-dir other.state "${@:3}"
	expect_equal "$(grep -c '^error' err)" 1 "lines of error"
	expect_in err "^error: .*$2"
}

lid_of() {
	ask topology --json | jq ".nodes[] | select(.name == \"$1\").end_ports[0].lid"
}

test_help_and_version_everywhere() {
	local program command
	for program in ibfmd ibfm ibfm-sim; do
		expect_status 0 "$program" --help
		expect_in out "^[Uu]sage: $program"
		expect_status 0 "$program" --version
		expect_in out "^$program [0-9]+\.[0-9]+"
	done
	ibfm --help | sed -n '/^Commands:/,/^$/ s/^  \([a-z-]*\( [a-z-]\+\)\?\)  .*/\1/p' >commands
	expect_in commands '^state export$'
	while read -ra command; do
		expect_status 0 ibfm "${command[@]}" --help
		expect_in out "^Usage: ibfm ${command[*]} "
		expect_status 0 ibfm "${command[@]}" --version
	done <commands
}

test_wrong_usage_exits_with_2() {
	expect_status 2 ibfmd --priority 16
	expect_in err '0 to 15'
	expect_status 2 ibfmd --routing fastest
	expect_status 2 ibfmd --frobnicate
	expect_status 2 ibfm
	expect_status 2 ibfm frobnicate
	expect_status 2 ibfm port frobnicate
	expect_in err 'unknown command "port frobnicate"'
	expect_status 2 ibfm status surplus
	expect_status 2 ibfm --socket nobody.sock status --json
	expect_in err 'nobody.sock'
	jq -e .error out
}

test_no_device() {
	! compgen -G '/sys/class/infiniband/*' >/dev/null || skip "this machine has RDMA devices"
	expect_status 2 ibfmd --state-dir state --socket ibfmd.sock
	expect_equal "$(wc -l <err)" 1 lines
	expect_in err 'no InfiniBand device.*check'
	[ ! -e state ]
	expect_status 2 ibfm topology --live
}

test_port_choice() {
	running_daemon -C mlx5_0 -P 1 -g 0x0002c90300000011
	on_fabric ibfm ports --json | jq -e '.ports == [.ports[0]] and .ports[0].usable'
	refuses 2 'no port matches -C mlx9_9' -C mlx9_9
	refuses 2 'no port matches -P 2' -P 2
	refuses 2 'mlx5_0 port 1 is in use'
	expect_equal "$(status_of .role)" master role
}

test_state_and_socket_are_not_shared() {
	running_daemon
	NODE=h1 refuses 2 'state directory .* is in use' --state-dir ibfmd.state
	NODE=h1 refuses 2 'socket .* is in use' --socket ibfmd.sock
	echo precious >file
	NODE=h1 refuses 2 'not a socket' --socket file
	expect_in file precious
	expect_equal "$(stat -c %a ibfmd.sock ibfmd.state ibfmd.state/state.db | xargs)" '660 700 600'
}

test_socket_with_a_long_path() {
	local socket
	socket=$SCRATCH/$(printf 'long%.0s' {1..40})/ibfmd.sock
	running_daemon --socket "$socket"
	ibfm status --socket "$socket"
}

test_signals() {
	echo 'mastership: {priority: 3}' >ibfm.yaml
	running_daemon --config ibfm.yaml
	echo 'mastership: {priority: 4}' >ibfm.yaml
	kill -HUP "${PID[ibfmd]}"
	wait_until status_is .priority 4
	echo 'mastership: {priorty: 5}' >ibfm.yaml
	kill -HUP "${PID[ibfmd]}"
	wait_log ibfmd 'ibfm.yaml:1.*priorty'
	expect_equal "$(status_of .priority)" 4 priority
	stop ibfmd
	expect_equal "$STATUS" 0 "the exit status"
	[ ! -e ibfmd.sock ]
	judge
	refuses 1 'ibfm.yaml:1' --config ibfm.yaml
}

test_bad_and_idle_clients_do_no_harm() {
	need_programs socat
	running_daemon
	start idle socat -u UNIX-CONNECT:ibfmd.sock -
	local request
	for request in 'nonsense' '[]' '{"command": 7}' '{"command": "status", "version": 2}' \
		'{"command": "rebalance", "dry_run": true}' '{"command": "nothing", "command": "status"}' \
		'{"command": "nothing"}' '{"command": "status", "arguments": 1}'; do
		echo "$request" | socat -t "$PATIENCE" - UNIX-CONNECT:ibfmd.sock |
			jq -e '.status == 2 and .result.error'
	done
	echo '{"command": "topology"}' | socat -u - UNIX-CONNECT:ibfmd.sock
	printf '{"command": "status"}' | socat -t "$PATIENCE" - UNIX-CONNECT:ibfmd.sock |
		jq -e '.result.role == "master"'
}

test_descriptions_may_hold_any_byte() {
	generate fattree2 4 | sed $'s/"h3 mlx5_0"/"h3\e[31m\xff%s\a"/' >fabric.topo
	start_sim fabric.topo
	start_ibfmd
	wait_up
	sim_do unlink leaf1 2
	wait_up 2
	sim_do relink leaf1 2
	wait_up 3
	ask topology >dump
	ask topology --json | jq -r '.nodes[].description' >descriptions
	local file
	for file in dump descriptions ibfmd.log; do
		expect_in "$file" 'h3.*\[31m.*%s'
		LC_ALL=C expect_not_in "$file" $'[\e\xff\a]'
	done
}

test_adapter_is_removed_and_returns() {
	running_daemon
	sim_do remove-device h0
	wait_log ibfmd 'mlx5_0 port 1 is gone'
	sim_do restore-device h0
	wait_log ibfmd 'mlx5_0 port 1 is back'
	wait_up 2
	NODE=h1 on_fabric sminfo | grep SMINFO_MASTER
}

test_port_without_link_counts_as_started() {
	need_programs socat
	grep -q 'HAVE_SYSTEMD 1' "$BUILD/config.h" || skip "built without systemd"
	small_fabric
	sim_do unlink leaf0 1
	start systemd socat -u UNIX-RECV:notify.sock -
	wait_until test -S notify.sock
	NOTIFY_SOCKET=$SCRATCH/notify.sock WATCHDOG_USEC=400000 start_ibfmd
	wait_log systemd 'READY=1.*WATCHDOG=1.*WATCHDOG=1'
	expect_equal "$(status_of .role)" discovering role
	sim_do relink leaf0 1
	wait_up
	wait_log systemd 'STATUS=master, subnet up'
}

test_restart_writes_no_forwarding_table() {
	running_daemon
	sim_do counters >counted
	expect_in counted '^lft_sets\W+[1-9]'
	stop ibfmd KILL
	sim_do clear-counters
	start_ibfmd
	wait_up
	sim_do counters >counted
	expect_in counted '^lft_sets\W+0$'
}

test_damaged_database_is_set_aside() {
	running_daemon
	judge --save tables
	stop ibfmd
	head -c 3000 /dev/zero | tr '\0' x | dd of=ibfmd.state/state.db conv=notrunc status=none
	cp ibfmd.state/state.db damaged
	start_ibfmd
	wait_up
	cmp damaged ibfmd.state/state.db.damaged-*
	status_of '.problems[].kind' | grep state-damaged
	judge --since tables
	expect_equal "$(figure blocks_changed)" 0 "changed blocks"
}

test_newer_database_is_refused_untouched() {
	need_programs sqlite3
	small_fabric
	start_ibfmd --once
	finish ibfmd
	sqlite3 ibfmd.state/state.db 'PRAGMA user_version = 99'
	cp -a ibfmd.state before
	refuses 2 'format 99, from a newer ibfm' --state-dir ibfmd.state
	diff -r before ibfmd.state
}

# The limit on file size stands in for a full disk. The log is a pipe, which it does not touch.
test_full_disk_is_reported_while_managing_goes_on() {
	need_programs prlimit
	small_fabric
	mkfifo log.pipe
	start ibfmd cat log.pipe
	start_on_fabric limited prlimit --fsize=4096:unlimited sh -c \
		'exec ibfmd --socket ibfmd.sock --state-dir ibfmd.state 2>log.pipe'
	wait_up
	wait_log ibfmd '^error: cannot store the state'
	status_of '.problems[].kind' | grep state-not-stored
	judge
	prlimit --pid "${PID[limited]}" --fsize=unlimited
	wait_log ibfmd 'stored again'
	ask state export | jq -e '.sections.lids | length == 14'
}

test_state_moves_to_a_new_server() {
	running_daemon
	local lid
	lid=$(lid_of h5)
	ask state export state.json
	expect_equal "$(stat -c %a state.json)" 600 "its mode"
	expect_status 1 ibfm state import state.json --state-dir ibfmd.state --force
	expect_in err 'in use'
	stop ibfmd
	expect_status 1 ibfm state import state.json --state-dir ibfmd.state
	expect_in err --force
	head -c 200 state.json >short.json
	expect_status 1 ibfm state import short.json --state-dir new.state
	expect_in err 'short.json:[0-9]+'

	# A cold fabric, seen from its other end, with the host away at first.
	ibfm state import state.json --state-dir new.state
	stop sim
	start_sim fabric.topo --no-lids
	sim_do unlink leaf2 2
	NAME=new NODE=h7 start_ibfmd
	wait_up 1 new
	sim_do relink leaf2 2
	wait_up 2 new
	expect_equal "$(NAME=new lid_of h5)" "$lid" "the LID of h5"
}

test_installed_units_and_manual_pages() {
	need_programs systemd-analyze mandoc make
	make -s -C "$BUILD" install DESTDIR="$SCRATCH/root" >/dev/null
	local page
	find root -name '*.service' -exec cp {} . ';'
	sed -i -E "s#^(ExecStart|ExecReload)=#&$SCRATCH/root#" ./*.service
	expect_status 0 systemd-analyze verify --man=no ./ibfmd.service ./ibfmd@0x0002c90300000011.service
	expect_not_in err ibfmd
	for page in ibfm.1 ibfmd.8; do
		mandoc -T lint -W warning "$(find root -name "$page")"
	done
	expect_in "$(find root -name ibfm.1)" '^\.SS ibfm topology'
}

run_cases "$@"
