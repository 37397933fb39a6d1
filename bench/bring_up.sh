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

# Of one core, once what came before has died down.
cpu_percent() {
	local from
	sleep 10
	from=$(cpu_seconds ibfmd)
	sleep "${IDLE_SECONDS:=40}"
	calculate "($(cpu_seconds ibfmd) - $from) * 100 / $IDLE_SECONDS" 2
}

echo 'version: 1' >ibfm.yaml
measure ibfmd start_ibfmd --config "$SCRATCH/ibfm.yaml"
ibfm=("$TOOK" "$PEAK" "$IBSIM_CPU" "$(cpu_seconds ibfmd)")
mads=$(status_of .mads.sent)
polling=$(cpu_percent)
echo 'health: {enabled: false}' >ibfm.yaml
ask reload >/dev/null
idle=$(cpu_percent)
stall=$(status_of .longest_stall_ms)
stop_all

measure opensm start_opensm -R ftree --maxsmps 64
heading "cold bring-up of $*"
compare "seconds to SUBNET UP" "${ibfm[0]}" "$TOOK"
compare "peak memory, MB" "${ibfm[1]}" "$PEAK"
compare "ibsim's CPU seconds" "${ibfm[2]}" "$IBSIM_CPU"
compare "the manager's CPU seconds" "${ibfm[3]}" "$(cpu_seconds opensm)"
echo "1.25 times ibsim's CPU time, plus 1 s, is $(calculate "1.25 * ${ibfm[2]} + 1") s"
echo "ibfmd sent $mads MADs, and its loop stalled for at most $stall ms"
echo "at rest it used $idle% of a core, or $polling% while polling counters"
