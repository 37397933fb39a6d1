#!/bin/bash
# What jobs gain from routes of their own, by the referee on ibfm-sim: the mean over three busy
# schedules, whose jobs are added one after the other.
# usage: bench/jobs.sh [FABRIC...]        each is a topology file, or a shape with its arguments
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=../tests/system/jobs-lib.sh
source "$ROOT/tests/system/jobs-lib.sh"

fabrics=("$@")
if [ $# = 0 ]; then
	fabrics=('fattree3 12' 'fattree2 36 --cut 0.03 --shuffle' 'torus 4 4 4 2' 'dragonfly 4 2 2')
	for name in ndr-542 avakas-281 hdr-2328; do
		[ ! -e "$SHARED/fabrics/$name.topo" ] || fabrics+=("$SHARED/fabrics/$name.topo")
	done
fi

figures() {
	judge --jobs running
	echo -n "$(figure job_ring) $(figure job_all_to_all) $(figure random_throughput) $(figure shift_throughput) "
}

measure() {
	local seed
	start_sim fabric.topo
	rm -rf ibfmd.state
	start_ibfmd
	wait_up 1
	for seed in 1 2 3; do
		${JOBS_FROM:-busy_jobs} fabric.topo "$seed" >running
		figures
		add_jobs running
		figures
		ask jobs sync --wait </dev/null >/dev/null
		figures
		echo
	done >measured
	stop_all
}

printf '%-34s %13s %20s %7s %12s\n' '' ring all-to-all random 'shift after'
for fabric in "${fabrics[@]}"; do
	(cd "$CALLED_FROM" && if [ -e "$fabric" ]; then cat "$fabric"; else generate "$fabric"; fi) >fabric.topo
	measure
	awk -v name="${fabric##*/}" '{ for (i = 1; i <= NF; i++) sum[i] += $i } END {
		printf "%-34s %.2f to %.2f  %.2f to %.2f (%.2fx) %6.2fx %11.3fx\n", name, sum[1] / NR, sum[5] / NR,
			sum[2] / NR, sum[6] / NR, sum[6] / sum[2], sum[7] / sum[3], sum[12] / sum[4] }' measured
done
