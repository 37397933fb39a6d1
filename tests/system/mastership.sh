#!/bin/bash
# Several managers on one subnet, unmodified OpenSM among them. bench/failover.sh times this.
# shellcheck disable=SC2317 # cases are called by name
source "$(dirname "$0")/lib.sh"

# ibsim knows a host by its identifier only.
at() {
	sed -nE "s/^Ca\s+[0-9]+ \"([^\"]+)\"\s+# \"$1 .*/\1/p" fabric.topo
}

on_ibsim() {
	generate fattree3 6 >fabric.topo
	start_ibsim fabric.topo
}

on_sim() {
	generate fattree2 6 >fabric.topo
	start_sim fabric.topo
}

# standby_at HOST OPTION...: starts the ibfmd named b, which must find a master.
standby_at() {
	NAME=b NODE=$(at "$1") start_ibfmd "${@:2}"
	wait_log b 'now standby'
}

opensm_master() {
	start_opensm "$@"
	wait_up 1 opensm
}

routes_are_kept() {
	NODE=$(at h2) judge --since tables
	expect_equal "$(figure intact_routes_moved)" 0 intact_routes_moved
	expect_equal "$(figure blocks_changed)" 0 blocks_changed
}

stands_by_unheard() {
	expect_not_in b.log 'now master'
	expect_equal "$(NAME=b status_of '[.role, .mads.sets] | join(" ")')" 'standby 0'
}

master_is() {
	NODE=$(at h2) on_fabric sminfo 2>/dev/null | grep -q "guid 0x0*${1#0x000}, .*SMINFO_MASTER"
}

test_takeover_from_killed_ibfmd() {
	on_ibsim
	start_ibfmd --priority 5
	wait_up
	standby_at h40
	NAME=b wait_until status_is .replica current
	stands_by_unheard
	judge --save tables
	stop ibfmd KILL
	PATIENCE=30 wait_up 1 b # well within the grace
	routes_are_kept
}

test_takeover_from_killed_opensm() {
	on_ibsim
	opensm_master -p 5 -R updn
	standby_at h40
	stands_by_unheard
	expect_equal "$(NAME=b status_of .master.name)" h0 "the master"
	judge --save tables
	stop opensm KILL
	PATIENCE=30 wait_up 1 b
	routes_are_kept
	NAME=b wait_until status_is '.rebalance | has("shift_throughput_gain_percent")' true
}

test_stopped_opensm_is_not_displaced() {
	on_ibsim
	opensm_master -p 5
	standby_at h40
	kill -STOP "${PID[opensm]}"
	wait_log b 'does not answer'
	[ -z "${LARGE:-}" ] || sleep 20
	kill -CONT "${PID[opensm]}"
	NAME=b wait_until status_is '[.problems[] | select(.kind == "master-silent")] | length' 0
	stands_by_unheard
}

test_handover_from_and_to_opensm() {
	on_ibsim
	opensm_master -p 1 -R updn
	judge --save tables
	echo 'mastership: {priority: 0}' >b.yaml
	standby_at h40 --config b.yaml
	echo 'mastership: {priority: 9}' >b.yaml
	NAME=b ask reload
	wait_up 1 b
	expect_in b.log 'now master: the role was handed over'
	wait_log opensm 'Entering STANDBY'
	routes_are_kept

	NAME=b wait_until status_is .standbys 1
	NAME=b ask handover h0
	wait_until master_is 0x0002c90300000011
	expect_equal "$(NAME=b ask managers --json | jq -r '[.managers[].role] | join(" ")')" \
		'reserve master' roles
	NAME=b ask handover --end
	wait_up 2 b
	NODE=$(at h2) judge
}

test_better_opensm_is_handed_the_role() {
	on_ibsim
	start_ibfmd
	wait_up
	NODE=$(at h40) start_opensm -p 9 -R updn
	wait_log ibfmd 'now standby: handed over'
	wait_log opensm 'Entering MASTER'
	wait_until referee_passes
	expect_equal "$(status_of .master.name)" h40 "the master"
}

test_opensm_with_another_key_is_not_fought() {
	on_ibsim
	start_ibfmd --priority 9
	wait_up
	NODE=$(at h40) start_opensm -k 7 -R updn
	wait_log ibfmd '^error: .*h40.*another SM_Key'
	wait_until status_is .role standby
	wait_until referee_passes
	expect_status 1 ask status
	expect_in out 'another SM_Key'
	[ "$(log_count ibfmd 'now master')" = 1 ] || fail "it became master again"
}

test_paused_master_does_not_write() {
	echo 'mastership: {grace: 3s}' >short.yaml
	on_sim
	start_ibfmd --priority 5 --config short.yaml
	wait_up
	standby_at h10 --config short.yaml
	kill -STOP "${PID[ibfmd]}"
	sim_do unlink leaf1 4
	wait_up 1 b
	kill -CONT "${PID[ibfmd]}"
	wait_log ibfmd 'now master: the role was handed over'
	sed -n '/stood still/,/handed over/p' ibfmd.log >woken
	expect_in woken 'now standby'
	expect_not_in woken 'SUBNET UP'
	wait_up 2
	NODE=h2 judge
}

# h1 creates five groups and leaves the first, which makes a gap among the MLIDs. It has a service.
register_from_h1() {
	local own=fe800000000000000002c90300000031 group=0=ff12401bffff0000000000000000000 number
	{
		for number in 1 2 3 4 5; do
			echo "create 0x2 0x38 0x130c7 $group$number 16=$own 32=00000b1b 40=ffff 48=01"
		done
		echo "leave 0x15 0x38 0x10003 ${group}1 16=$own 48=01"
		echo "service 0x2 0x31 0x77 0=0000000000001234 8=$own 24=ffff0000ffffffff07 48=6e616d65"
	} | NODE=$(at h1) on_fabric "$BUILD/tests/sa-ask" >answers
}

# Each group with its MLID and members, and the services.
registrations() {
	printf '%s\n' 'members 0x12 0x38 0 key=1 blank=32+4 blank=38+26' 'services 0x12 0x31 0' |
		NODE=h2 on_fabric "$BUILD/tests/sa-ask" | grep -v ff12401bffff000000000000ffffffff | sort
}

holds_last_registration() {
	NAME=b ask state export | grep 6e616d65 >/dev/null
}

# OpenSM never learns of these registrations, so they ended with the term in which they were made.
test_a_term_behind_opensm_leaves_no_stale_registration() {
	on_sim
	NAME=b start_ibfmd
	wait_up 1 b
	registrations >before
	register_from_h1
	wait_until holds_last_registration
	NODE=h10 start_opensm -p 9 -R updn
	wait_up 1 opensm
	NAME=b wait_until status_is .replica from-sa

	local ups
	ups=$(log_count b 'SUBNET UP')
	stop opensm KILL
	wait_up $((ups + 1)) b
	registrations | diff before -
}

test_registrations_are_taken_from_opensm() {
	on_sim
	opensm_master -p 5 -R updn
	standby_at h10
	register_from_h1
	registrations | grep -v status >before
	expect_equal "$(grep -c fe800000000000000002c90300000031 before)" 5 "members and services"
	wait_until holds_last_registration
	sleep 2 # a pass that began after the last of them
	expect_equal "$(NAME=b status_of .replica)" from-sa replica
	stop opensm KILL
	wait_up 1 b
	registrations | grep -v status | diff before -
}

# ibsim has no RMPP, and so cuts every table after its first MAD.
test_tables_that_are_cut_short_are_discarded() {
	on_ibsim
	opensm_master -p 5 -R updn
	register_from_h1
	standby_at h40
	NAME=b wait_until status_is .replica partial
	NAME=b ask state export >state.json
	expect_not_in state.json ff12:401b
	stop opensm KILL
	wait_up 1 b
}

test_credit_loop_left_by_opensm_is_replaced_with_the_reason() {
	generate ring 6 1 >fabric.topo
	start_sim fabric.topo
	opensm_master -R minhop
	referee_passes && fail "OpenSM's tables have no credit loop"
	NAME=b NODE=h3 start_ibfmd --priority 9
	wait_up 1 b
	expect_in b.log 'credit loop'
	judge
}

test_observer_only_watches() {
	on_sim
	opensm_master -R updn
	NODE=h0 start_ibfmd --observe
	wait_until status_is '[.role, .hosts, .master.name, .takeover.routes_moved] | join(" ")' \
		'observer 18 h0 0'
	ask preview --json | jq -e '.lids_changed == 0 and .pkey_tables_changed == 0'
	stop opensm KILL
	sim_do unlink leaf1 1
	wait_until status_is '[.hosts, .problems[0].kind] | join(" ")' '17 no-master'
	expect_equal "$(status_of '[.role, .mads.sets] | join(" ")')" 'observer 0'
}

run_cases "$@"
