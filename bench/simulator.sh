#!/bin/bash
# ibfm-sim beside ibsim: loading a fabric, and the rate of MADs that an unmodified program gets.
#
#	bench/simulator.sh [RECIPE...]      default: fattree3 36, which has 11,664 hosts
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

declare -A result

# mad_rate WINDOW: MADs a second in ibnetdiscover, the median of three runs.
mad_rate() {
	local began rates=()
	for _ in 1 2 3; do
		began=$(now)
		on_fabric ibnetdiscover -m -o "$1" >dump
		rates+=("$(calculate "$(sed -n 's/^# Total MADs used: //p' dump) / $(seconds_since "$began")" 0)")
	done
	median "${rates[@]}"
}

# measure NAME: of the simulator that start_NAME starts.
measure() {
	local began
	began=$(now)
	"start_$1" fabric.topo
	result[$1 load]=$(seconds_since "$began")
	result[$1 memory]=$(peak_megabytes "$1")
	result[$1 one]=$(mad_rate 1)
	result[$1 many]=$(mad_rate 32)
	stop "$1"
}

row() {
	compare "$1" "${result[sim $2]}" "${result[ibsim $2]}"
}

[ $# -gt 0 ] || set -- fattree3 36
generate "$@" >fabric.topo
measure sim
measure ibsim
printf '%-44s %12s %12s %8s\n' "$*" ibfm-sim ibsim ratio
row 'seconds to load' load
row 'peak MB once loaded' memory
for window in one many; do
	result[sim $window]=$(calculate "1e6 / ${result[sim $window]}" 2)
	result[ibsim $window]=$(calculate "1e6 / ${result[ibsim $window]}" 2)
done
row 'microseconds a MAD, 1 in flight' one
row 'microseconds a MAD, 32 in flight' many
