#!/bin/bash
# Tenants stay apart beside unmodified OpenSM and saquery, under default settings.
# shellcheck disable=SC2317 # cases are called by name
source "$(dirname "$0")/lib.sh"

# leaf0 has h0 and h1, and so on; GUIDs rise with the number. Ports 3 and 4 go to the spines.
start_fabric() {
	generate fattree2 4 >fabric.topo
	start_sim fabric.topo
	cat >ibfm.yaml <<-EOF
		partitions:
		  - {name: red, pkey: 0x10, ipoib: true, full: [h2, h3]}
		  - {name: blue, pkey: 0x20, ipoib: true, full: [h4, h5]}
	EOF
}

isolate_tenants() {
	NODE=h6 start_ibfmd --config ibfm.yaml
	wait_up
}

has_problem() {
	status_is "any(.problems[]; .kind == \"$1\")" true
}

# As the port itself has them.
holds_keys() {
	[ "$(NODE=$1 on_fabric smpquery -D pkeys 0 | grep -oE '0x[0-9a-f]{4}' | grep -v 0x0000 | sort | xargs)" = "$2" ]
}

tenants_are_apart() {
	holds_keys h2 '0x7fff 0x8010' && holds_keys h4 '0x7fff 0x8020'
}

role_of() {
	ask managers --json | jq -r --arg name "$1" '.managers[] | select(.name == $name) | .role'
}

has_role() {
	[ "$(role_of "$1")" = "$2" ]
}

stranger_stands_by() {
	isolate_tenants
	NODE=h0 start_opensm "$@"
	wait_until has_role h0 standby
	sleep 3 # several reviews of the election
	expect_not_in ibfmd.log 'handing over|now standby'
	tenants_are_apart || fail "the tenants are joined"
	expect_status 0 ask status
	expect_in out 'warning: +the manager at .*h0.*only an M_Key would keep it out if ibfmd died'
}

test_opensm_with_a_lower_guid_gets_the_role_only_by_name() {
	start_fabric
	stranger_stands_by
	expect_status 1 ask handover
	expect_in err 'keep the tenants apart'
	ask handover h0
	wait_log opensm 'Entering MASTER'
}

test_opensm_with_a_higher_priority_gets_the_role_only_if_allowed() {
	start_fabric
	stranger_stands_by -p 15
	echo 'mastership: {allow: [h1]}' >>ibfm.yaml
	ask reload
	has_problem stranger
	sed -i 's/allow: .h1./allow: [h0]/' ibfm.yaml
	ask reload --no-wait
	wait_log opensm 'Entering MASTER'
	wait_until status_is .role standby
}

test_a_restart_does_not_wait_for_opensm() {
	start_fabric
	stranger_stands_by -p 9
	stop ibfmd KILL
	isolate_tenants
	expect_not_in ibfmd.log 'now standby'
	tenants_are_apart
}

join_cables() {
	sim_do relink leaf0 3
	sim_do relink leaf0 4
}

# OpenSM then asks for ibfmd's priority before ibfmd knows of it.
join_cables_unnoticed_at_first() {
	sim_do drop-traps spine0 on
	sim_do drop-traps spine1 on
	join_cables
	sleep 1
	sim_do heal
	sim_do trap-flood spine0 1 128 1
	sim_do trap-flood spine1 1 128 1
}

join_opensms_subnet() {
	start_fabric
	sim_do unlink leaf0 3
	sim_do unlink leaf0 4
	isolate_tenants
	NODE=h0 start_opensm "$@"
	wait_up 1 opensm
	"${JOIN:-join_cables}"
	wait_until holds_keys h1 0x7fff
	wait_until status_is '[.role, .state, .hosts] | join(" ")' 'master up 8'
	wait_until tenants_are_apart
	expect_not_in ibfmd.log 'now standby'
}

test_a_better_opensm_gives_way_when_subnets_join() {
	join_opensms_subnet -p 9
	wait_until has_role h0 standby
	wait_until status_is .state up
	tenants_are_apart
}

test_also_one_that_finds_ibfmd_before_it_is_found() {
	JOIN=join_cables_unnoticed_at_first test_a_better_opensm_gives_way_when_subnets_join
}

test_an_opensm_that_cannot_be_outranked_is_overruled() {
	join_opensms_subnet -p 15
	expect_status 1 ask status
	expect_in out 'h0.*acts as a master too'
}

test_an_opensm_with_another_sm_key_is_overruled() {
	start_fabric
	isolate_tenants
	NODE=h0 start_opensm -k 7
	wait_log opensm 'Entering MASTER'
	wait_log ibfmd 'the tenants are not left to'
	wait_until status_is .state up
	wait_until tenants_are_apart
	expect_not_in ibfmd.log 'now standby'
}

stays_behind_opensm() {
	wait_log ibfmd 'now standby'
	kill -HUP "${PID[opensm]}" # a heavy sweep, in which it looks for a better manager
	sleep 4
	expect_equal "$(status_of '[.role, .master.name] | join(" ")')" 'standby h6' roles
	expect_not_in ibfmd.log 'now master'
}

test_ibfmd_stands_by_beside_an_equal_opensm() {
	start_fabric
	NODE=h6 start_opensm
	wait_up 1 opensm
	NODE=h0 start_ibfmd
	stays_behind_opensm
	expect_not_in opensm.log 'Entering STANDBY'
	stop opensm KILL
	PATIENCE=30 wait_up
}

# Its port knows of no master when it starts, so it shows itself and OpenSM may offer the role.
test_so_it_does_when_its_cable_is_plugged_in_later() {
	start_fabric
	sim_do unlink leaf0 1
	NODE=h6 start_opensm
	wait_up 1 opensm
	NODE=h0 start_ibfmd
	wait_until status_is .role discovering
	sim_do relink leaf0 1
	stays_behind_opensm
	[ "$(log_count opensm '> Entering STANDBY')" -le 1 ] || fail "the role goes back and forth"
	wait_until referee_passes
}

nodes_seen_by_h2() {
	{ NODE=h2 on_fabric saquery --smkey "$1" -t 200 NodeRecord || true; } | grep -oE 'h[0-9] mlx' | cut -c -2 | sort | xargs || true
}

test_the_well_known_sa_key_earns_no_trust_among_tenants() {
	start_fabric
	isolate_tenants
	expect_equal "$(nodes_seen_by_h2 1)" 'h2 h3 h6'
	expect_equal "$(nodes_seen_by_h2 0x0100000000000000)" ''
	NODE=h2 on_fabric saquery --smkey 1 MCMemberRecord >groups
	expect_in groups ff12:401b:8010
	expect_not_in groups ff12:401b:8020
	NODE=h2 on_fabric saquery --smkey 1 PKeyTableRecord >keys 2>&1 || true
	expect_not_in keys 0x8020

	(umask 077 && echo 0x0100000000000000 >sa.key)
	echo 'keys: {sa-key-file: sa.key}' >>ibfm.yaml
	ask reload
	expect_equal "$(nodes_seen_by_h2 0x0100000000000000)" 'h2 h3 h6'
	echo 'partitions: []' >ibfm.yaml
	ask reload
	NODE=h2 on_fabric saquery --smkey 1 PKeyTableRecord >keys
	expect_in keys 0xffff
}

test_keys_init_ends_the_warning_and_keeps_opensm_out() {
	start_fabric
	isolate_tenants
	has_problem no-keys
	expect_status 0 ibfm keys init ibfm.yaml
	expect_in out 'Copy these three files'
	expect_equal "$(stat -c %a m.key sm.key sa.key | xargs)" '600 600 600' modes
	expect_not_in out "$(cut -c 3- m.key)"
	ask reload
	status_is '.problems | length' 0
	expect_equal "$(nodes_seen_by_h2 "$(<sa.key)")" 'h0 h1 h2 h3 h4 h5 h6 h7'

	stop ibfmd KILL
	NODE=h0 start_opensm
	wait_log opensm 'Entering MASTER'
	sleep 2
	tenants_are_apart
}

test_a_standby_finishes_a_change_of_m_key_without_a_reload() {
	start_fabric
	(umask 077 && echo 0x1111 >m.key)
	echo 'keys: {m-key-file: m.key, m-key-protection: 2}' >>ibfm.yaml
	isolate_tenants
	NAME=b NODE=h0 start_ibfmd --config ibfm.yaml
	NAME=b wait_until status_is .replica current
	echo 0x2222 >m.key
	ask reload --no-wait
	stop ibfmd KILL
	PATIENCE=15 wait_up 1 b
	NODE=h2 on_fabric smpquery -y 0x2222 -K -D portinfo 0 >port
	expect_in port 'Mkey:\.*0x0*2222'
}

run_cases "$@"
