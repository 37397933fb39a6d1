#!/bin/bash
# Real clusters' topologies on the virtual fabric, whose nodes refuse what hardware refuses.
# shellcheck source=lib.sh disable=SC2317 # run_cases finds the cases by name
source "$(dirname "$0")/lib.sh"

test_they_come_up_with_no_set_refused() {
	local file
	need_shared fabrics
	for file in "$SHARED"/fabrics/*.{topo,ports}; do
		start_sim "$file"
		start_ibfmd
		wait_up 1
		judge
		expect_in ibfmd.log ' 0 faulty'
		sim_do counters >totals
		expect_in totals '^refused_sets=0$'
		stop ibfmd
		stop sim
		rm -r ibfmd.state
	done
}

run_cases "$@"
