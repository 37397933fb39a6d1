#!/bin/bash
# Throughput beside recorded figures for OpenSM's best setting, as the referee finds it on ibsim.
# The table and its fabrics are not part of the project: see routing-throughput.sh for a comparison
# that needs neither. Exits with 1 if a row or a mean falls short.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

[ -e "$SHARED/opensm-best.tsv" ] || skip "../shared/opensm-best.tsv is absent"

# CPU seconds of all of `ibfm plan`, which also reads the file and scores the tables.
plan_seconds() {
	local TIMEFORMAT='%U + %S'
	calculate "$({ time ibfm plan "$1" >/dev/null 2>&1; } 2>&1)" 2
}

printf '%-36s %-8s %7s %7s %7s %7s %8s\n' fabric engine random ratio shift ratio 'CPU s'
while IFS=$'\t' read -r -u 3 fabric random shift _; do
	if [[ $fabric == *.topo ]]; then
		# One of the dumps has lost its tabs, which start_ibsim needs to count the nodes.
		sed -E 's/^(Switch|Ca)([0-9])/\1 \2/' "$SHARED/fabrics/$fabric" >fabric.topo
	else
		read -ra recipe <<<"$fabric"
		"$SHARED/tools/mkfabric" "${recipe[@]}" >fabric.topo
	fi
	start_ibsim fabric.topo
	rm -rf ibfmd.state
	start_ibfmd
	wait_up 1
	judge
	expect_equal "$(figure vls)" 1 VLs
	ratios="$(calculate "$(figure random_throughput) / $random") $(calculate "$(figure shift_throughput) / $shift")"
	echo "$ratios" >>ratios
	printf '%-36s %-8s %7s %7s %7s %7s %8.2f\n' "$fabric" "$(status_of .engine)" \
		"$(figure random_throughput)" "${ratios% *}" "$(figure shift_throughput)" "${ratios#* }" \
		"$(plan_seconds fabric.topo)"
	stop ibfmd
	stop ibsim
done 3< <(tail -n +2 "$SHARED/opensm-best.tsv")

awk '{ random += log($1); shift += log($2); short += $1 < 0.99 || $2 < 0.95 }
	END {
		random = exp(random / NR); shift = exp(shift / NR)
		printf "%-45s %15.3f %15.3f\n", "geometric mean", random, shift
		exit short || random < 1.03 || shift < 1.18
	}' ratios
