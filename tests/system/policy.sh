#!/bin/bash
# Partitions, keys and reloads in the running daemon, as infiniband-diags and OpenSM see them.
# shellcheck disable=SC2317 # run_cases finds the cases by name
. "$(dirname "$0")/lib.sh"

write_tenants() {
	cat >ibfm.yaml <<-END
		partitions:
		- {name: red, pkey: 0x10, ipoib: true, full: ["${1:-h[1-3]}"]}
		- {name: blue, pkey: 0x20, ipoib: true, full: ["h[4-6]"]}
	END
}

start_cluster() {
	generate fattree2 4 >fabric.topo
	start_sim fabric.topo
	start_ibfmd --config ibfm.yaml
	wait_up
}

lid_of() {
	NODE=$1 on_fabric smpquery -D portinfo 0 "${@:2}" | sed -n 's/^Lid:\.*//p'
}

pkeys_of() {
	NODE=$1 on_fabric smpquery -D pkeys 0 | grep -o '0x[0-9a-f]\{4\}' | grep -v 0x0000 | xargs
}

has_path() {
	NODE=$1 on_fabric saquery --src-to-dst "$(lid_of "$1"):$(lid_of "$2")" | grep -q dlid
}

sets_so_far() {
	sim_do counters "$@" | sed -n 's/^sets=//p'
}

one_host_waits() {
	[ "$(ask hosts --json | jq '.waiting | length')" = 1 ]
}

test_tenants_neither_reach_nor_see_each_other() {
	write_tenants
	start_cluster
	has_path h1 h3
	! has_path h1 h4 || fail "red has a path to blue"
	NODE=h1 on_fabric saquery NR >seen
	expect_equal "$(grep -o 'h[0-9] mlx5' seen | sort | cut -c -2 | xargs)" "h0 h1 h2 h3" "what red sees"
	NODE=h1 on_fabric saquery -g >groups
	expect_in groups ff12:401b:8010
	expect_not_in groups ff12:401b:8020
	expect_status 0 ask partitions reach h1 h3
	expect_status 1 ask partitions reach h1 h4
	ask partitions >listed
	expect_in listed '^blue +0x0020 .* full +3 +h4, h5, h6'

	sim_do describe h4 'h1 mlx5_1'
	wait_until one_host_waits
	wait_up 2
	expect_equal "$(pkeys_of h4)" "0x7fff 0x8020" "the impostor's table"
	! has_path h4 h2 || fail "the impostor has a path"
	ask hosts accept 'h1 mlx5_1'
	wait_until has_path h4 h2
}

test_reloads_write_only_what_changed() {
	write_tenants
	start_cluster
	sim_do clear-counters
	echo 'partitoins: []' >ibfm.yaml
	expect_status 1 ask reload
	expect_in err 'ibfm.yaml:1:1: .*did you mean "partitions"'
	: >ibfm.yaml
	kill -HUP "${PID[ibfmd]}"
	wait_log ibfmd 'reload refused.*empty'
	write_tenants 'h[1-2]'
	expect_status 0 ask reload --dry-run
	expect_in out '^h3 mlx5_0 +1 +red +full +none'
	expect_equal "$(sets_so_far)" 0 "the number of Sets"

	ask reload
	expect_equal "$(pkeys_of h3)" 0x7fff
	expect_equal "$(sets_so_far) $(sets_so_far h3) $(sets_so_far leaf1)" "2 1 1" "the Sets in all, to h3 and to leaf1"
	expect_not_in ibfmd.log 'link down'
	ask config --defaults >in-force.yaml
	ibfm check in-force.yaml

	write_tenants
	ask reload --confirm 1
	wait_log ibfmd 'rolling back'
	wait_until status_is .state up
	expect_equal "$(pkeys_of h3)" 0x7fff
}

test_commands_outlast_a_kill_and_a_broken_file() {
	write_tenants
	start_cluster
	ask partitions create job --pkey 0x30 --ipoib
	ask partitions add job h1 h4 0x1234 --wait
	has_path h1 h4
	stop ibfmd KILL
	echo 'partitions: [' >ibfm.yaml
	sim_do restart h4
	start_ibfmd --config ibfm.yaml
	wait_up
	expect_in ibfmd.log 'running on the last good configuration'
	expect_equal "$(pkeys_of h4)" "0x7fff 0x8020 0x8030"
	expect_equal "$(ask partitions show job --json | jq -r '.partitions[].absent[].guid')" 0x0000000000001234
	ask partitions show job >shown
	expect_in shown '^0x0000000000001234 +full'
	ask partitions delete job --wait
	! has_path h1 h4 || fail "the deleted partition still has a path"
	stop ibfmd

	NAME=fresh start_ibfmd --config ibfm.yaml
	! finish fresh || fail "a daemon without a good copy started"
	expect_in fresh.log 'ibfm.yaml:[0-9]+:[0-9]+: .*no last good configuration'
}

test_tenants_are_made_and_moved_by_command() {
	generate fattree2 8 >fabric.topo
	start_sim fabric.topo
	sim_do ability h11 pkeys 2
	start_ibfmd
	wait_up
	expect_status 1 ask partitions create red
	expect_in err 'ibfm partitions isolate'
	ask partitions isolate --dry-run
	ask partitions isolate --wait
	ask partitions create red --exclusive
	ask partitions create blue --exclusive
	ask partitions add red h8 h9 --wait
	ask partitions add blue h10 --wait
	expect_status 1 ask partitions add blue h9
	expect_status 2 ask partitions move h9
	ask partitions move h9 --to blue --wait
	ask partitions reach h9 h10
	expect_status 1 ask partitions reach h9 h8

	ask partitions add blue h11 --wait
	ask partitions show blue >shown
	expect_in shown 'Its index is 2, except on'
	expect_equal "$(sed '1,/except on/d' shown | grep -o '^h[0-9]*')" h11
}

test_a_rail_that_is_unplugged_gets_its_hosts_key() {
	local host=a08-p1-dgx-04-c16 rail=H-e09d7303007a4e18
	need_shared fabrics/ndr-542.topo
	start_sim "$SHARED/fabrics/ndr-542.topo"
	start_ibfmd
	wait_up
	sim_do unlink "$rail" 1
	wait_up 2
	ask partitions isolate
	ask partitions create job
	ask partitions add job "$host" --wait --json >added
	expect_equal "$(jq '.absent | length' added)" 1
	sim_do heal
	wait_until has_members job "$(jq .ports added)"
}

has_members() {
	[ "$(ask partitions show "$1" --json | jq '.partitions[0].members | length')" = "$2" ]
}

test_managers_without_the_key_change_nothing() {
	(umask 077 && echo 0x5ec2e7c0de000001 >m.key)
	write_tenants
	echo 'keys: {m-key-file: m.key}' >>ibfm.yaml
	start_cluster
	echo 0x5ec2e7c0de000002 >m.key
	ask reload
	ask config >printed
	stop ibfmd
	NODE=h1 on_fabric smpquery -D -K -y 0x5ec2e7c0de000002 portinfo 0 >info
	expect_in info '^Mkey:\.*0x5ec2e7c0de000002'
	! grep -i 5ec2e7c0de ibfmd.log printed || fail "a key was shown"

	local lid
	lid=$(lid_of h1)
	sim_do clear-counters
	echo 'm_key_lookup FALSE' >opensm.conf
	NODE=h5 start_opensm -F opensm.conf -r -t 20 --retries 0
	wait_log opensm 'ERR 3113'
	stop opensm KILL
	printf 'partitions: []\nrouting: {lids: {h1: 99}}\n' >open.yaml
	NAME=other NODE=h5 start_ibfmd --config open.yaml
	wait_log other 'h1 .* may have another M_Key'
	stop other
	expect_equal "$(pkeys_of h1) $(lid_of h1)" "0x7fff 0x8010 $lid"
	expect_equal "$(sim_do counters | sed -n 's/^lft_sets=//p')" 0 "the number of tables written"
}

run_cases "$@"
