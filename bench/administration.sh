#!/bin/bash
# PathRecords from ibfmd and from OpenSM on ibsim; then the SA within one process on a large fabric.
# It needs `make test-programs`.
#
#	bench/administration.sh [RECIPE...]      of the large fabric; default: fattree3 36
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

readonly QUERIES=${QUERIES:-100000}
declare -A rate cpu

# measure NAME: the median of three runs of the referee, and the manager's own time for a path.
measure() {
	local rates=() before
	start_ibsim fabric.topo
	"start_$1"
	wait_up 1 "$1"
	before=$(cpu_seconds "$1")
	for _ in 1 2 3; do
		NODE=H-0002c90300000030 judge --sa "$QUERIES"
		expect_equal "$(figure sa_failed)" 0 "the number of queries that $1 failed"
		rates+=("$(figure sa_paths_per_s)")
	done
	rate[$1]=$(median "${rates[@]}")
	cpu[$1]=$(calculate "($(cpu_seconds "$1") - $before) * 1e6 / (3 * $QUERIES)" 2)
	stop "$1"
	stop ibsim
}

loaded() {
	sed -n "s/^$1=//p" load.out
}

generate fattree3 12 >fabric.topo
measure ibfmd
measure opensm
heading 'PathRecords on ibsim, 432 hosts'
compare 'microseconds a path' "$(calculate "1e6 / ${rate[ibfmd]}" 2)" "$(calculate "1e6 / ${rate[opensm]}" 2)"
compare "microseconds of the manager's CPU a path" "${cpu[ibfmd]}" "${cpu[opensm]}"

"$BUILD/tests/sa-load" "${*:-fattree3 36}" >load.out
heading "In process, $(loaded hosts) hosts; OpenSM as above"
compare 'microseconds a path' "$(calculate "1e6 / $(loaded paths_per_s)" 2)" \
	"$(calculate "1e6 / ${rate[opensm]}" 2)"
echo
echo "Paths a second: ${rate[ibfmd]} on ibsim (OpenSM ${rate[opensm]}), $(loaded paths_per_s) in process."
for group in broadcast solicited; do
	echo "All hosts join $group groups at once: last answer after $(loaded ${group}_last_answer_s) s," \
		"$(loaded ${group}_writes) table writes done after $(loaded ${group}_trees_written_s) s."
done
echo "All PortInfoRecords: $(loaded port_table_s) s. Longest turn of the loop: $(loaded longest_turn_ms) ms."
