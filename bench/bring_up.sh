#!/bin/bash
# Cold bring-up on ibsim beside OpenSM: time, memory, and how close ibfmd comes to the time that the
# simulator itself needs.
# usage: bench/bring_up.sh [SHAPE SIZE...]        (default: fattree3 36)
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

[ $# -gt 0 ] || set -- fattree3 36
generate "$@" >fabric.topo

# measure NAME START-COMMAND...: sets TOOK, PEAK and IBSIM_CPU.
measure() {
	local began loading
	start_ibsim fabric.topo
	loading=$(cpu_seconds ibsim)
	began=$(now)
	"${@:2}"
	wait_up 1 "$1"
	TOOK=$(seconds_since "$began")
	PEAK=$(peak_megabytes "$1")
	IBSIM_CPU=$(calculate "$(cpu_seconds ibsim) - $loading")
}

measure ibfmd start_ibfmd
ibfm=("$TOOK" "$PEAK" "$IBSIM_CPU" "$(cpu_seconds ibfmd)")
mads=$(status_of .mads.sent)
sleep 10
idle_from=$(cpu_seconds ibfmd)
sleep "${IDLE_SECONDS:=30}"
idle=$(calculate "($(cpu_seconds ibfmd) - $idle_from) * 100 / $IDLE_SECONDS" 2)
stall=$(status_of .longest_stall_ms)
stop_all

measure opensm start_opensm -R ftree --maxsmps 64
heading "cold bring-up of $*"
compare "seconds to SUBNET UP" "${ibfm[0]}" "$TOOK"
compare "peak memory, MB" "${ibfm[1]}" "$PEAK"
compare "ibsim's CPU seconds" "${ibfm[2]}" "$IBSIM_CPU"
compare "the manager's CPU seconds" "${ibfm[3]}" "$(cpu_seconds opensm)"
echo "ibfmd sent $mads MADs and took $(calculate "${ibfm[0]} / ${ibfm[2]}" 2) times ibsim's CPU time;" \
	"its loop stalled for at most $stall ms, and at rest, polling counters, it used $idle% of a core"
