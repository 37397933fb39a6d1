#!/bin/bash
# Routing against outside judges: the referee, ibdmchk and OpenSM.
# shellcheck disable=SC2317 # run_cases finds the cases by name
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

# expect_near ACTUAL EXPECTED WHAT SHARE
expect_near() {
	awk "BEGIN { exit !($1 >= (1 - $4) * $2 && $1 <= (1 + $4) * $2) }" ||
		fail "$3 is $1, but the referee finds $2"
}

# expect_referee_agrees FILE: with the JSON of a plan or an audit. Its shift throughput is exact
# at these sizes, and the referee's is the mean of 200 draws. Outside trees single shifts range from
# 0.15 to 1, which gives that mean a standard error of about 4%.
expect_referee_agrees() {
	local name shift_error=0.1
	[ "$(jq -r '.engine // .plan.engine' "$1")" != tree ] || shift_error=0.02
	expect_near "$(jq .shift_throughput "$1")" "$(figure shift_throughput)" shifts "$shift_error"
	for name in random_throughput stretch; do
		expect_near "$(jq ".$name" "$1")" "$(figure "$name")" "$name" 0.02
	done
	for name in hosts switches busiest_link; do
		expect_equal "$(jq ".$name" "$1")" "$(figure "$name")" "$name"
	done
}

# ibdmchk crashes after either verdict, so only its text counts.
ibdmchk_on() {
	stdbuf -oL ibdmchk -s "$1/subnet.lst" -f "$1/fdbs" -m "$1/mcfdbs" >ibdmchk.out 2>&1 || true
}

audit_fails() {
	! on_fabric ibfm audit >out 2>err
}

test_the_daemon_installs_what_plan_scores() {
	local recipe
	for recipe in 'fattree3 8 --cut 0.05 --shuffle' 'torus 4 3 2 4 --cut 0.03 --shuffle'; do
		generate "$recipe" >fabric.topo
		ibfm plan fabric.topo --json >plan.json
		start_ibsim fabric.topo
		rm -rf ibfmd.state
		start_ibfmd --once
		finish ibfmd
		judge
		expect_equal "$(figure vls)" 1 VLs
		expect_referee_agrees plan.json
		expect_status 0 on_fabric ibfm audit --json
		expect_referee_agrees out
		stop ibsim
	done
}

test_ibdmchk_finds_no_credit_loop() {
	need_programs ibdmchk
	local engine recipe
	while read -r engine recipe; do
		generate "$recipe" >fabric.topo
		ibfm plan fabric.topo --routing "$engine" --tables tables >/dev/null
		ibdmchk_on tables
		expect_in ibdmchk.out 'Scanned:[1-9][0-9]* CA to CA paths'
		expect_in ibdmchk.out 'no credit loops found'
		expect_not_in ibdmchk.out '^-E-'
	done <<-EOF
		tree fattree3 8 --cut 0.08 --shuffle
		tree dragonfly+ 4 3 --shuffle
		tree directors 12 14 3 2 2 --cut 0.03 --shuffle
		general directors 12 14 3 2 8 --slow 0.1 --shuffle
		general fattree3 6 --cut 0.3 --shuffle
		general random 24 5 2 --shuffle
		general ring 7 2
		updown fattree3 6 --cut 0.3 --shuffle
		updown random 24 5 2 --shuffle
	EOF
}

test_ibdmchk_tells_hosts_of_one_name_apart() {
	need_programs ibdmchk
	generate fattree2 4 | sed -E 's/"h[12] mlx5_0"/"localhost HCA-1"/; s/"h3 mlx5_0"/""/' >fabric.topo
	ibfm plan fabric.topo --tables tables >/dev/null
	ibdmchk_on tables
	expect_in ibdmchk.out 'Scanned:56 CA to CA paths'
	expect_in ibdmchk.out 'no credit loops found'
}

test_opensm_loads_the_tables() {
	generate torus 5 3 1 2 --shuffle >fabric.topo
	ibfm plan fabric.topo --tables tables --json >plan.json
	start_ibsim fabric.topo
	start_opensm --once -R file -U tables/lfts
	finish opensm
	expect_in opensm.log 'file tables configured on all switches'
	judge
	expect_referee_agrees plan.json
}

test_audit_finds_the_credit_loop_of_a_ring() {
	generate ring 6 2 >fabric.topo
	start_ibsim fabric.topo
	expect_status 1 on_fabric ibfm audit
	expect_in err 'no manager has brought this fabric up'
	start_opensm --once
	finish opensm
	expect_status 1 on_fabric ibfm audit
	expect_in out 'credit loop of 6 ports.*"sw[0-5]".* port [0-9]+ -> "sw[0-5]"'
	expect_in out 'may route adaptively'
	expect_in out 'general engine would change random throughput'
}

test_audit_finds_the_credit_loop_of_a_real_cluster() {
	need_shared fabrics/ndr-542.topo
	start_ibsim "$SHARED/fabrics/ndr-542.topo"
	start_opensm --once
	finish opensm
	expect_status 1 on_fabric ibfm audit --json
	expect_equal "$(jq -c '[.verified, .credit_loop, .broken_routes, .plan.verified]' out)" '[false,true,0,true]'
}

NDR_SPINES=(A10-P1-IBSPINE-0{1..4} B10-P1-IBSPINE-0{5..9})

start_ndr() {
	need_shared fabrics/ndr-542.topo
	start_sim "$SHARED/fabrics/ndr-542.topo"
	start_ibfmd
	wait_up 1
}

installed_throughput() {
	on_fabric ibfm audit --json | jq .random_throughput
}

expect_throughput() {
	local now
	now=$(installed_throughput)
	jq -en "$now >= 0.98 * $1" >/dev/null || fail "random throughput is $now, and was $1"
}

test_spines_of_a_real_cluster_return_while_no_manager_runs() {
	local cold spine
	start_ndr
	cold=$(installed_throughput)
	for spine in "${NDR_SPINES[@]:0:4}"; do sim_do power "$spine" off; done
	wait_until status_is .switches 36
	stop ibfmd
	for spine in "${NDR_SPINES[@]:0:4}"; do sim_do power "$spine" on; done
	start_ibfmd
	wait_up 1
	expect_throughput "$cold"
}

test_spines_of_a_real_cluster_are_drained() {
	local cold drained spine
	start_ndr
	cold=$(installed_throughput)
	ask drain "${NDR_SPINES[0]}" >out
	expect_in out 'keeps the least, [0-9]+%'
	drained=$(installed_throughput)
	sim_do power "${NDR_SPINES[0]}" off
	wait_until status_is .switches 39
	sim_do power "${NDR_SPINES[0]}" on
	wait_until status_is '"\(.switches) \(.state)"' '40 up'
	expect_equal "$(installed_throughput)" "$drained" throughput
	for spine in "${NDR_SPINES[@]:1:2}"; do ask drain "$spine" >out; done
	expect_status 1 ask drain "${NDR_SPINES[3]}"
	expect_in err 'of its uplink capacity left.*--force'
	for spine in "${NDR_SPINES[@]:0:3}"; do ask undrain "$spine" >out; done
	expect_throughput "$cold"
}

# The floors of the table, by our own score. bench/routing-table.sh asks the referee.
test_real_clusters_reach_the_best_of_opensm() {
	need_shared opensm-best.tsv
	local fabric random shift
	while IFS=$'\t' read -r fabric random shift _; do
		ibfm plan "$SHARED/fabrics/$fabric" --json >plan.json
		jq -e ".verified and .random_throughput >= 0.99 * $random and .shift_throughput >= 0.95 * $shift" \
			plan.json || fail "$fabric falls short: $(cat plan.json)"
	done < <(grep '\.topo' "$SHARED/opensm-best.tsv")
}

test_edges_and_directors_are_trees_of_three_levels() {
	local name
	for name in edges-and-directors edges-and-directors-in-step; do
		need_shared "cases/$name.topo"
		ibfm plan "$SHARED/cases/$name.topo" --routing tree --json >plan.json
		expect_in plan.json 'a tree of 3 levels \(14 \+ 21 \+ 12 switches\)'
		jq -e '.random_throughput > 0.64 and .shift_throughput > 0.9' plan.json
	done
}

test_a_name_that_is_not_unique_comes_with_its_guid() {
	generate fattree2 4 | sed -E 's/# "(leaf|spine)[0-9]"/# "Acme"/' >same.topo
	awk '!(/^\[4\].*"S-0002c90200000050"\[4\]/ || /^\[4\].*"S-0002c902000000c0"\[4\]/)' same.topo >cut.topo
	local named='Acme"? \(0x[0-9a-f]{16}\)'
	expect_status 1 ibfm topology --from cut.topo --check
	expect_in out "$named has 0 cables to \"$named"
	expect_status 1 ibfm topology --from cut.topo --diff same.topo
	expect_in out "missing: +\"$named port 4 to \"$named port 4"
	expect_status 0 ibfm plan same.topo
	expect_in out "^$named:[0-9] +$named:[0-9]"
	expect_status 0 ibfm topology --from same.topo --format dot
	expect_in out "$named"
	expect_status 0 ibfm topology --from same.topo --format slurm
	expect_not_in out 'SwitchName=Acme '
}

test_plan_shows_what_was_compared() {
	generate directors 12 14 3 2 --cut 0.1 >fabric.topo
	ibfm plan fabric.topo --json >plan.json
	expect_equal "$(jq -c '[.candidates[].engine]' plan.json)" '["tree","general","updown"]'
	jq -e '[.candidates[] | select(.chosen)] ==
		[{ engine, chosen: true, random_throughput, shift_throughput }]' plan.json
	expect_status 0 ibfm plan fabric.topo
	expect_in out "^$(jq -r .engine plan.json) +[0-9.]+% +[0-9.]+% +chosen$"
	expect_in out '^updown +[0-9.]+% +[0-9.]+%$'
}

test_plan_shows_what_a_failure_costs() {
	generate fattree2 8 >fabric.topo
	expect_status 0 ibfm plan fabric.topo --fail leaf1 --fail leaf2:5 --json
	expect_equal "$(jq -c '[.hosts, .switches, .failure.hosts_lost, .failure.before.hosts]' out)" '[28,11,4,32]'
	jq -e '.verified and .shift_throughput < .failure.before.shift_throughput' out
	expect_status 0 ibfm plan fabric.topo --fail h0
	expect_in out 'cuts off 1 host'
	expect_status 2 ibfm plan fabric.topo --fail leaf99
	expect_in err leaf99
}

test_plan_names_the_pieces_that_a_failure_leaves() {
	generate ring 6 2 >fabric.topo
	expect_status 0 ibfm plan fabric.topo --fail sw1 --fail sw3 --json
	expect_equal "$(jq -c '[.hosts, .failure.hosts_lost, .unreachable_pairs]' out)" '[8,6,24]'
	expect_in out '"reason": "before the failure, '
	expect_in err 'after the failure, .* 2 pieces.* 6 hosts around "sw0".* 2 hosts around "sw2"'
}

test_plan_names_hosts_back_to_back_and_exports_blank_descriptions() {
	cat >fabric.topo <<-EOF
		Switch 4 "s0" # ""
		[1] "h0"[1]
		[2] "h1"[1]
		[3] "h2"[1]

		Hca 2 "h0" # " "
		[1] "s0"[1]
		[2] "h1"[2]

		Hca 2 "h1"
		[1] "s0"[2]
		[2] "h0"[2]

		Hca 1 "h2"
		[1] "s0"[3]
	EOF
	expect_status 0 ibfm plan fabric.topo --tables tables
	expect_in out 'in 2 pieces.*: 3 hosts around .*, 2 hosts around'
	expect_not_in tables/subnet.lst '\{ *\}'
	expect_status 0 ibfm plan fabric.topo --fail h2
	expect_in out 'cuts off 1 host;'
}

test_audit_does_not_pass_what_is_half_up_or_unread() {
	generate fattree2 4 >fabric.topo
	start_sim fabric.topo
	sim_do unlink leaf3 1
	start_ibfmd --once
	finish ibfmd
	expect_status 0 on_fabric ibfm audit
	sim_do relink leaf3 1
	wait_until audit_fails
	expect_in out 'Fault: host ports that no Active links join to the others: 1'
	expect_in err 'not Active.*"leaf3"|not Active.*"h6 '
	sim_do silent spine1 on 0x19 # LinearForwardingTable
	expect_status 1 on_fabric ibfm audit
	expect_in err 'could not be read: 1, the first "spine1"'
}

test_plan_compares_engines_and_refuses_one_that_does_not_fit() {
	generate ring 5 2 >fabric.topo
	expect_status 1 ibfm plan fabric.topo --routing tree --json
	expect_equal "$(jq .verified out)" false
	expect_in err 'the tree engine does not fit'
	expect_status 0 ibfm plan fabric.topo --routing tree,auto --routing updown --json
	expect_equal "$(jq -c '[.comparison[] | [.engine, .verified]]' out)" \
		'[["tree",false],["general",true],["updown",true]]'
	expect_status 2 ibfm plan fabric.topo --routing ftree
	expect_in err 'auto, tree, general or updown'
}

run_cases "$@"
