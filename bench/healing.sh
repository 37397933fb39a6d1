#!/bin/bash
# Healing on ibsim, beside OpenSM: the time from a fault to SUBNET UP, and what was rewritten, for a
# leaf's uplink, a spine and a leaf of a three-level fat tree.
#
#	bench/healing.sh [RADIX [FAULT...]]     default: 36, which has 11,664 hosts; uplink spine leaf
#
# The referee takes most of the time. With REFEREE=no, only the seconds are measured.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

radix=${1:-36}
faults=("${@:2}")
[ ${#faults[@]} -gt 0 ] || faults=(uplink spine leaf)
declare -A result

# identifier DESCRIPTION: what the topology file calls that switch.
identifier() {
	awk -v name="\"$1\"" '$1 == "Switch" && $5 == name { print $3 }' fabric.topo
}

# In the second pod, so that the manager keeps its own leaf.
target() {
	case $1 in
	uplink) echo "$(identifier leaf1.1)[$((radix / 2 + 2))]" ;;
	spine) identifier spine1.1 ;;
	leaf) identifier leaf1.2 ;;
	*) fail "unknown fault '$1'; give uplink, spine or leaf" ;;
	esac
}

# Follows a log, so that the moment of a line is known without polling.
await_line() {
	grep -qaE -- "$1" <&"$FOLLOWED"
}

follow() {
	[ -z "${FOLLOWER:-}" ] || kill "$FOLLOWER" 2>/dev/null || true
	exec {FOLLOWED}< <(exec timeout "$PATIENCE" tail -c +$(($(stat -c %s "$1.log") + 1)) -f --pid $$ "$1.log")
	FOLLOWER=$!
	sleep 0.2
}

# timed MANAGER COMMAND...: sets TOOK to the seconds from a console command until it is up again.
timed() {
	local began
	follow "$1"
	began=$(now)
	echo "${*:2}" >&"$CONSOLE"
	await_line 'SUBNET UP'
	TOOK=$(seconds_since "$began")
}

examine() {
	: >referee.out
	[ "${REFEREE:-}" = no ] || referee_passes "$@" || true
}

settle() {
	local lines=
	until [ "$lines" = "$(wc -l <"$1.log")" ]; do
		lines=$(wc -l <"$1.log")
		sleep 3
	done
}

measure_fault() {
	local manager=$1 fault=$2 name ups
	examine --save before
	result[$manager $fault busiest]=$(figure busiest_link)
	ups=$(log_count "$manager" 'SUBNET UP')
	timed "$manager" Unlink "$(target "$fault")"
	result[$manager $fault seconds]=$TOOK
	settle "$manager"
	result[$manager $fault ups]=$(($(log_count "$manager" 'SUBNET UP') - ups))
	examine --since before
	for name in blocks_changed routes_broken intact_routes_moved unreachable_pairs credit_loop; do
		result[$manager $fault $name]=$(figure $name)
	done
	timed "$manager" ReLink "$(target "$fault")"
	result[$manager $fault back]=$TOOK
	sleep "$(calculate "$TOOK < 5 ? 5 - $TOOK : 0")"
	ups=$(log_count "$manager" 'SUBNET UP')
	examine
	result[$manager $fault busiest_after]=$(figure busiest_link)
	result[$manager $fault late]=$(($(log_count "$manager" 'SUBNET UP') - ups))
}

measure() {
	start_ibsim fabric.topo
	"start_$1" "${@:2}"
	wait_up 1 "$1"
	settle "$1"
	for fault in "${faults[@]}"; do measure_fault "$1" "$fault"; done
	stop_all
}

row() {
	[ -n "${result[ibfmd $fault $2]}" ] || return 0
	compare "$1" "${result[ibfmd $fault $2]}" "${result[opensm $fault $2]}"
}

need_programs ibsim opensm
[ "${REFEREE:-}" = no ] || need_programs referee
generate fattree3 "$radix" >fabric.topo
measure ibfmd
measure opensm -R ftree --maxsmps 64

for fault in "${faults[@]}"; do
	heading "fattree3 $radix, lost $fault"
	row "seconds from Unlink to SUBNET UP" seconds
	row "SUBNET UP lines that the fault led to" ups
	for name in blocks_changed routes_broken intact_routes_moved unreachable_pairs credit_loop; do
		row $name $name
	done
	row "seconds from ReLink to SUBNET UP" back
	row "busiest_link before" busiest
	row "busiest_link 5 s after ReLink, or once up" busiest_after
	row "SUBNET UP lines later than that" late
done
