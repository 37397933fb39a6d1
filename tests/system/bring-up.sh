#!/bin/bash
# Bringing fabrics up and keeping them so, on ibsim, judged by the referee and infiniband-diags.
# shellcheck disable=SC2317 # cases are called by name
source "$(dirname "$0")/lib.sh"

# comes_up TOPOLOGY HOSTS, aggregation nodes among them
comes_up() {
	start_ibsim "$1"
	start_ibfmd --once
	finish ibfmd || fail "ibfmd --once exited with $?"
	expect_equal "$(log_count ibfmd 'SUBNET UP')" 1 "the number of SUBNET UP lines"
	judge
	expect_equal "$(figure vls)" 1 vls
	expect_equal "$(figure hosts)" "$2" hosts
}

shape_comes_up() {
	generate "${@:2}" >fabric.topo
	comes_up fabric.topo "$1"
}

recording_comes_up() {
	need_shared "fabrics/$1.topo"
	comes_up "$SHARED/fabrics/$1.topo" "$2"
}

running_fat_tree() {
	generate fattree3 6 >fabric.topo
	start_ibsim fabric.topo
	start_ibfmd "$@"
	wait_up
}

# The identifier that ibsim knows a node by, from the start of its description.
identifier() {
	sed -nE "s/^(Ca|Switch)\s+[0-9]+ (\"[^\"]+\")\s+# \"$1[ \"].*/\2/p" fabric.topo
}

# Each cable once from each end: GUID, port, peer's GUID, port.
cables_by_ibnetdiscover() {
	on_fabric ibnetdiscover -p | awk '$7 == "-" { print $4, $3, $11, $10 }' | sort
}

cables_of_json() {
	jq -r '.links[] | "\(.a.guid) \(.a.port) \(.b.guid) \(.b.port)",
		"\(.b.guid) \(.b.port) \(.a.guid) \(.a.port)"' | sort
}

test_ring() { shape_comes_up 14 ring 7 2; }
test_torus() { shape_comes_up 72 torus 4 3 3 2; }
test_dragonfly() { shape_comes_up 72 dragonfly 4 2 2; }
test_damaged_fat_tree() { shape_comes_up 128 fattree3 8 --cut 0.05 --shuffle; }
test_recorded_plafrim() { recording_comes_up plafrim-125 125; }
test_recorded_fdr10() { recording_comes_up fdr10-144 145; }
test_recorded_avakas() { recording_comes_up avakas-281 281; }
test_recorded_ndr() { recording_comes_up ndr-542 582; }
test_recorded_hdr() { PATIENCE=300 recording_comes_up hdr-2328 2328; }

test_large_fat_tree() {
	[ -n "${LARGE:-}" ] || skip "11,664 hosts take minutes; set LARGE=1"
	PATIENCE=1800 shape_comes_up 11664 fattree3 36
}

test_manager_on_a_switch() {
	generate fattree2 6 >fabric.topo
	NODE=$(identifier spine0 | tr -d '"') comes_up fabric.topo 18
}

test_topology_loads_into_ibsim_with_the_same_cables() {
	running_fat_tree
	cables_by_ibnetdiscover >first
	[ -s first ]
	ask topology >dump.topo
	on_fabric ibfm topology --live >live.topo
	diff <(sort dump.topo) <(sort live.topo)
	stop ibfmd
	stop ibsim
	start_ibsim dump.topo
	cables_by_ibnetdiscover | diff first -
}

test_diagnostics_agree_with_the_topology() {
	running_fat_tree
	ask topology --json >daemon.json
	on_fabric ibnetdiscover >theirs.topo
	ibfm topology --from theirs.topo --json >theirs.json
	diff <(cables_of_json <daemon.json) <(cables_of_json <theirs.json)
	local lids='.nodes[].end_ports[] | "\(.guid) \(.lid)"'
	diff <(jq -r "$lids" daemon.json | sort) <(jq -r "$lids" theirs.json | sort)

	on_fabric iblinkinfo >by-node.txt
	on_fabric iblinkinfo --line >by-line.txt
	for list in by-node.txt by-line.txt; do
		expect_status 0 ibfm topology --from theirs.topo --diff "$list"
		expect_status 0 ibfm topology --from "$list" --diff theirs.topo
	done

	expect_equal "$(on_fabric iblinkinfo --line | grep -c 'Active/  LinkUp')" \
		"$(jq '[.links[] | select(.state == "active")] | 2 * length' daemon.json)" "active ports"

	local first last
	first=$(jq '.nodes[] | select(.name == "h0").end_ports[0].lid' daemon.json)
	last=$(jq '.nodes[] | select(.name == "h53").end_ports[0].lid' daemon.json)
	on_fabric ibtracert "$first" "$last" >trace
	expect_in trace '^To ca .*"h53 '
	expect_equal "$(grep -c -- '-> switch port' trace)" 5 "switches on the way"

	NODE=$(identifier h9 | tr -d '"') on_fabric sminfo >sminfo.out
	expect_in sminfo.out "sm lid $first sm guid 0x2c90300000011, .* priority 0 state 3 SMINFO_MASTER"
}

test_unlink_and_relink() {
	running_fat_tree
	ibsim_do "Unlink $(identifier leaf1.0)[4]"
	wait_up 2
	judge
	expect_in ibfmd.log 'link down: .*"leaf1.0"'
	ibsim_do "ReLink $(identifier leaf1.0)[4]"
	wait_up 3
	judge
	expect_equal "$(figure hosts)" 54 hosts
}

test_loss_at_a_switch() {
	generate fattree3 4 >fabric.topo
	start_ibsim fabric.topo
	ibsim_do "Error $(identifier leaf1.0) 10"
	start_ibfmd
	wait_log ibfmd 'SUBNET UP: 16 hosts, 20 switches, .* 0 faulty'
	[ "$(status_of .mads.retried)" -gt 0 ] || fail "nothing was lost"
	stop ibfmd
	ibsim_do "Error $(identifier leaf1.0) 0"
	judge
}

test_silent_host_is_named_once_and_left_out() {
	generate fattree2 6 >fabric.topo
	start_ibsim fabric.topo
	ibsim_do "Error $(identifier h7) 100"
	start_ibfmd --once
	finish ibfmd && fail "--once exited with 0"
	expect_in ibfmd.log 'SUBNET UP: 17 hosts.* 1 faulty'
	expect_equal "$(log_count ibfmd '"leaf2".* port 2')" 1 "lines that name its place"
}

test_duplicate_guid_is_named_and_left_out() {
	generate fattree2 6 >fabric.topo
	start_ibsim fabric.topo
	ibsim_do "Guid $(identifier h7) 0x0002c90300000010"
	ibsim_do "Guid $(identifier h7)[1] 0x0002c90300000011"
	start_ibfmd
	wait_log ibfmd 'SUBNET UP: 17 hosts.* 1 faulty'
	expect_in ibfmd.log '"leaf2".* port 2.*GUID|GUID.*"leaf2".* port 2'
	expect_status 1 ask status
}

test_duplicate_switch_is_one_faulty_node() {
	generate fattree2 6 >fabric.topo
	start_ibsim fabric.topo
	ibsim_do "Guid $(identifier spine1) 0x$(identifier spine0 | tr -dc 0-9a-f)"
	start_ibfmd
	wait_log ibfmd 'SUBNET UP: 18 hosts, 8 switches.* 1 faulty'
	expect_equal "$(log_count ibfmd 'duplicate GUID')" 1 "lines that name it"
	expect_equal "$(status_of '[.problems[] | select(.kind == "duplicate-guid")] | length')" 1
}

test_two_hosts_with_a_third_ones_guid_are_two_faulty_nodes() {
	generate fattree2 6 >fabric.topo
	start_ibsim fabric.topo
	ibsim_do "Guid $(identifier h7) 0x0002c90300000010"
	ibsim_do "Guid $(identifier h11) 0x0002c90300000010"
	start_ibfmd
	wait_log ibfmd 'SUBNET UP: 16 hosts.* 2 faulty'
	expect_equal "$(log_count ibfmd 'duplicate GUID')" 2 "lines that name them"
}

# ibsim gives a router no GUID unless the file does.
test_routers_come_up_unless_their_guid_is_zero() {
	cat >fabric.topo <<-'END'
		Hca 1 "host"
		[1] "switch"[1]

		Switch 254 "switch"
		[1] "host"[1]
		[2] "blank"[1]
		[254] "router"[2]

		Rt 1 "blank"
		[1] "switch"[2]

		rtguid=0x300000
		Rt 2 "router"
		[2] "switch"[254]
	END
	start_ibsim fabric.topo
	start_ibfmd
	wait_log ibfmd 'SUBNET UP: 2 hosts.* 1 faulty'
	expect_in ibfmd.log 'behind "switch".* port 2 has a GUID of zero'
	expect_status 0 ask topology
	expect_in out '^Rt.*"router"'
}

has_sent() {
	[ "$(status_of .mads.sent)" -ge "$1" ]
}

test_settled_fabric_gets_no_set() {
	echo 'sweep: {period: 200ms}' >quick.yaml
	running_fat_tree --config quick.yaml
	wait_until has_sent $(($(status_of .mads.sent) + 100))
	local sets
	sets=$(status_of .mads.sets)
	wait_until has_sent $(($(status_of .mads.sent) + 5 * 45))
	expect_equal "$(status_of .mads.sets)" "$sets" Sets
	expect_equal "$(log_count ibfmd 'SUBNET UP')" 1 "the number of SUBNET UP lines"
}

test_restart_changes_no_table() {
	running_fat_tree
	judge --save tables
	stop ibfmd KILL
	start_ibfmd
	wait_up
	judge --since tables
	expect_equal "$(figure blocks_changed)" 0 "changed blocks"
}

test_too_small_a_table_is_an_error_with_both_numbers() {
	generate fattree3 8 >fabric.topo
	LFT_ENTRIES=128 start_ibsim fabric.topo
	start_ibfmd --once
	finish ibfmd && fail "--once exited with 0"
	expect_in ibfmd.log '^error: .*(208.*12[78]|12[78].*208)'
	expect_not_in ibfmd.log 'SUBNET UP'
}

run_cases "$@"
