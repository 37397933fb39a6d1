#!/bin/bash
# Acknowledged changes outlast kills, cuts and full disks of real daemons. The ports are read with
# infiniband-diags.
# shellcheck disable=SC2317 # cases are called by name
source "$(dirname "$0")/lib.sh"

start_first() {
	start_ibfmd --priority 9 --config isolated.yaml
}

start_second() {
	NAME=b NODE=h31 start_ibfmd --priority 1 --config isolated.yaml
}

fabric_for_tenants() {
	need_programs smpquery
	echo 'partitions: [{name: default, limited: all}]' >isolated.yaml
	generate fattree2 8 >fabric.topo
	start_sim fabric.topo
}

first_tenant() {
	wait_up
	ask partitions create old --pkey 0x10
	ask partitions add old h8 h9 --wait
}

two_managers() {
	fabric_for_tenants
	start_first
	first_tenant
	start_second
	NAME=b wait_until status_is .replica current
}

holds_key() {
	NODE=$1 on_fabric smpquery -D pkeys 0 | grep 0x8010 >/dev/null
}

h9_has_lost_the_key() {
	holds_key h8 || fail "h8 has lost the key"
	! holds_key h9 || fail "h9 has the key"
	expect_not_in <(ask partitions show old) h9
}

test_revocation_outlasts_a_kill() {
	two_managers
	ask partitions remove old h9 --wait
	stop ibfmd KILL
	wait_up 1 b
	NAME=b h9_has_lost_the_key
}

test_changes_made_during_a_cut_stay() {
	local port
	two_managers
	for port in 5 6 7 8; do sim_do unlink leaf0 "$port"; done
	wait_up 1 b
	NAME=b ask partitions remove old h9 --wait
	NAME=b ask drain spine2
	for port in 5 6 7 8; do sim_do relink leaf0 "$port"; done
	NAME=b wait_until status_is .role standby
	wait_until status_is '[.role, .drains, .changes.applied == .changes.stored] | join(" ")' 'master 1 true'
	h9_has_lost_the_key
}

test_changes_made_while_the_master_was_stopped_stay() {
	two_managers
	stop ibfmd
	wait_up 1 b
	NAME=b ask partitions remove old h9 --wait
	stop b
	start_first
	wait_log ibfmd 'now master' # else the second may be, which is the easy case
	start_second
	wait_log ibfmd 'took up [0-9]+ newer records'
	wait_up
	h9_has_lost_the_key
}

# The limit on file size stands in for a full disk. The log is a pipe, which it does not touch.
test_revocation_is_stored_on_a_full_disk() {
	need_programs prlimit
	fabric_for_tenants
	mkfifo log.pipe
	start ibfmd cat log.pipe
	start_on_fabric limited sh -c \
		'exec ibfmd --config isolated.yaml --socket ibfmd.sock --state-dir ibfmd.state 2>log.pipe'
	first_tenant
	prlimit --pid "${PID[limited]}" --fsize=4096:unlimited
	expect_status 1 ask partitions add old h10 --wait
	expect_in err 'nothing was changed'
	ask partitions remove old h9 --wait
	stop limited KILL
	stop ibfmd
	start_first
	wait_up
	h9_has_lost_the_key
	! holds_key h10 || fail "the refused change was made"
}

run_cases "$@"
