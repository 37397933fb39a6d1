#!/bin/bash
# Cold bring-up on ibfm-sim with link latency and bounded VL15 queues: ibfmd's adaptive window beside
# OpenSM with its default of four SMPs at once.
# usage: bench/window.sh [SHAPE SIZE...]        (default: fattree3 12)
PATIENCE=${PATIENCE:-300}
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

[ $# -gt 0 ] || set -- fattree3 12
generate "$@" >fabric.topo

counter() {
	sim_do counters | tr ' ' '\n' | sed -n "s/^$1=//p"
}

# measure MANAGER [OPTION...]: sets TOOK, SMPS and LOST.
measure() {
	local began
	start_sim fabric.topo
	sim_do timing link-latency-us 20
	sim_do timing agent-time-us 500
	sim_do timing vl15-queue 2
	began=$(now)
	"start_$1" "${@:2}"
	await_up "$1"
	TOOK=$(seconds_since "$began")
	LOST=$(counter overruns)
	SMPS=$(($(counter gets) + $(counter sets) + LOST))
	stop_all
}

measure ibfmd
ibfm=("$TOOK" "$SMPS" "$LOST")
measure opensm -R ftree
heading "$*, with slow links and agents"
compare "seconds to SUBNET UP" "${ibfm[0]}" "$TOOK"
compare "SMPs" "${ibfm[1]}" "$SMPS"
compare "SMPs lost to full queues" "${ibfm[2]}" "$LOST"
