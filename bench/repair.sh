#!/bin/bash
# How the repair of a lost uplink grows with the fabric, on ibfm-sim: the time from the log's "link
# down" to SUBNET UP, as the median of five uplinks, and the longest stall of the loop since its start.
# usage: bench/repair.sh [RADIX RADIX]        (default: 36 56, for 11,664 and 43,904 hosts)
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

# Longer than the quiet spell, so that no fault counts as part of a burst.
readonly PAUSE=4

# repair LEAF PORT: prints milliseconds.
repair() {
	local followed follower line began='' ended=''
	exec {followed}< <(exec timeout "$PATIENCE" tail -n 0 -f --pid "${PID[$NAME]}" "$NAME.log")
	follower=$!
	sleep "$PAUSE"
	sim_do unlink "$@" >/dev/null &
	while [ -z "$ended" ] && read -r line <&"$followed"; do
		case $line in
		*'link down'*) began=$EPOCHREALTIME ;;
		*'SUBNET UP'*) [ -z "$began" ] || ended=$EPOCHREALTIME ;;
		esac
	done
	kill "$follower"
	[ -n "$ended" ] || fail "the uplink of $1 was not mended: $(tail "$NAME.log")"
	calculate "($ended - $began) * 1000" 1
}

# measure RADIX: sets MEDIAN.
measure() {
	local pod times=() NAME=ibfmd$1
	generate fattree3 "$1" >fabric.topo
	start_sim fabric.topo
	start_ibfmd
	await_up "$NAME"
	for pod in 1 2 3 4 5; do
		times+=("$(repair "leaf$pod.1" $(($1 / 2 + 2)))")
	done
	MEDIAN=$(median "${times[@]}")
	sleep "$PAUSE"
	echo "fattree3 $1: $MEDIAN ms (${times[*]}), longest stall $(status_of .longest_stall_ms) ms," \
		"$(peak_megabytes "$NAME") MB"
	stop_all
}

measure "${1:-36}"
small=$MEDIAN
measure "${2:-56}"
echo "the larger takes $(calculate "$MEDIAN / $small" 2) times as long"
