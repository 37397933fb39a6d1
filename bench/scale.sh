#!/bin/bash
# Cold bring-up on ibfm-sim at two sizes: how time and memory for each table entry grow.
# usage: bench/scale.sh [RADIX RADIX]        (default: 36 56, for 11,664 and 43,904 hosts)
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

# measure RADIX: sets NANOSECONDS and BYTES, for each entry.
measure() {
	local began took entries
	generate fattree3 "$1" >fabric.topo
	start_sim fabric.topo
	began=$(now)
	NAME=ibfmd$1 start_ibfmd
	await_up "ibfmd$1"
	took=$(seconds_since "$began")
	entries=$(NAME=ibfmd$1 status_of '.switches * (.switches + .hosts)')
	NANOSECONDS=$(calculate "$took * 1e9 / $entries" 0)
	BYTES=$(calculate "$(peak_megabytes "ibfmd$1") * 2^20 / $entries" 2)
	echo "fattree3 $1: $took s, $(peak_megabytes "ibfmd$1") MB, longest stall" \
		"$(NAME=ibfmd$1 status_of .longest_stall_ms) ms; for each entry $NANOSECONDS ns and $BYTES bytes"
	stop_all
}

measure "${1:-36}"
small=("$NANOSECONDS" "$BYTES")
measure "${2:-56}"
echo "for each entry, the larger takes $(calculate "$NANOSECONDS / ${small[0]}" 2) times the time" \
	"and $(calculate "$BYTES / ${small[1]}" 2) times the memory"
