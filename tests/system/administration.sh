#!/bin/bash
# The subnet administrator, as osmtest and saquery see it.
# shellcheck disable=SC2317 # run_cases finds the cases by name
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

# flow LETTER [OPTION...]
flow() {
	on_fabric osmtest -i "$SCRATCH/inventory" -l "$SCRATCH/osmtest-$1.log" -w 1 -t 250 -f "$@" \
		>flow.out 2>&1 </dev/null || true
	expect_in flow.out 'OSMTEST: TEST .* PASS'
}

test_osmtest_passes_on_ibfm_sim() {
	need_programs osmtest
	generate fattree2 4 >fabric.topo
	start_sim fabric.topo
	start_ibfmd
	wait_up 1
	for letter in c v s m a; do NODE=h5 flow "$letter"; done
}

# With an LMC, flow a asks for more, and the inventory has every path only with -d4.
test_osmtest_passes_as_a_whole_with_lmc() {
	need_programs osmtest
	generate fattree2 4 >fabric.topo
	echo 'routing: {lmc: 1}' >ibfm.yaml
	start_sim fabric.topo
	start_ibfmd --config ibfm.yaml
	wait_up 1
	for letter in c a; do NODE=h5 flow "$letter" -d4; done
}

test_osmtest_multicast_passes_on_ibsim() {
	need_programs osmtest
	generate fattree2 4 >fabric.topo
	start_ibsim fabric.topo
	start_ibfmd
	wait_up 1
	NODE=H-0002c90300000030 flow m -M2
}

# join HOST PORT-GUID: the broadcast group, as IPoIB does.
join() {
	echo "join 0x2 0x38 0x10083 0=ff12401bffff000000000000ffffffff 16=fe80000000000000$2 40=ffff 48=01" |
		NODE=$1 on_fabric "$BUILD/tests/sa-ask" >join.out
}

test_groups_lists_members_and_refusals() {
	generate fattree2 4 >fabric.topo
	start_sim fabric.topo
	sim_do degrade leaf1 1 1xDDR
	sim_do describe h1 $'h1 \e[31m'
	start_ibfmd
	wait_up 1
	join h2 0002c90300000071
	join 0x0002c90300000030 0002c90300000031
	expect_status 0 ask groups
	expect_in out '^0xc000 +ff12:401b:ffff::ffff:ffff +broadcast +0x7fff +2048 +10 Gb/s +0 +h1 \\x1b\[31m$'
	expect_in out 'h2 mlx5_0 .* the port runs at 5 Gb/s, the group at 10 Gb/s$'
	expect_status 0 ask groups 0xc000
	expect_in out '0x0002c90300000031 +full$'
	expect_equal "$(ask groups --json | jq -c '[.groups[].member_count, .refused[].node]')" '[1,"h2 mlx5_0"]'
	expect_status 2 ask groups nobody
	expect_in err '"nobody" is no multicast GID, multicast LID or node'
}

run_cases "$@"
