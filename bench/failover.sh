#!/bin/bash
# Seconds from SIGKILL to the master until a standby logs SUBNET UP, on ibsim, and the routes that
# moved. Both kinds of standby run with their defaults.
# usage: bench/failover.sh [RADIX]     (of a three-level fat tree; default 12)
source "$(dirname "$0")/lib.sh"

generate fattree3 "${1:-12}" >fabric.topo
standby_node=$(sed -nE 's/^Ca\s+[0-9]+ "([^"]+)".*/\1/p' fabric.topo | tail -n 1)

# start_manager KIND NAME PRIORITY
start_manager() {
	rm -rf "$2.state"
	if [ "$1" = ibfmd ]; then NAME=$2 start_ibfmd --priority "$3"; else NAME=$2 start_opensm -p "$3" -R ftree; fi
}

# measure MASTER STANDBY: sets `seconds` and `moved`.
measure() {
	start_ibsim fabric.topo
	start_manager "$1" master 5
	wait_up 1 master
	NODE=$standby_node start_manager "$2" standby 1
	wait_log standby 'now standby|Entering STANDBY'
	sleep 2
	judge --save tables

	local began
	began=$(now)
	stop master KILL 2>/dev/null
	wait_up 1 standby
	seconds=$(seconds_since "$began")
	judge --since tables
	moved=$(figure intact_routes_moved)
	stop_all
}

heading "Takeover by a standby of this kind"
for master in ibfmd opensm; do
	measure $master ibfmd
	ours=("$seconds" "$moved")
	measure $master opensm
	compare "from $master: seconds" "${ours[0]}" "$seconds"
	compare "from $master: intact routes moved" "${ours[1]}" "$moved"
done
