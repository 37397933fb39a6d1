#!/bin/bash
# The scenarios on a real kernel, and the same conformance program on the stand-in for it.
# usage: kernel.sh [stand_in | SCENARIO[:CASE]...]
# shellcheck disable=SC2317 # run_cases finds the cases by name
. "$(dirname "$0")/lib.sh"
. "$ROOT/tests/kernel/conformance/lib.sh"
PATH=$BUILD/tests/kernel/conformance:$PATH

test_stand_in_gives_the_results_of_the_kernel() {
	write_conformance_topology >fabric.topo
	start_sim fabric.topo
	expect_conformance "ibfm-sim ctl --socket sim.sock remove-device h0"
}

failed=0
if [ "$*" != stand_in ]; then
	BUILD=$BUILD "$ROOT/tests/kernel/boot" "$@" || [ $? = $SKIPPED ] || failed=1
fi
if [ $# = 0 ] || [ "$*" = stand_in ]; then
	(run_cases stand_in)
	# shellcheck disable=SC2181
	[ $? = 0 ] || failed=1
fi
exit $failed
