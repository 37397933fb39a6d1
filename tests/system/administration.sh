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
	for letter in c v s m; do NODE=h5 flow "$letter"; done
}

# This flow is all the others in one, and with an LMC it asks for more. Its inventory has
# every path only with -d4.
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

run_cases "$@"
