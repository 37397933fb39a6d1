#!/bin/bash
# Cold bring-up on ibsim beside OpenSM: time, memory, and how close ibfmd comes to the time that the
# simulator itself needs.
# usage: [ROUNDS=3] bench/bring_up.sh [SHAPE SIZE...]        (default: fattree3 36)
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
	await_up "$1"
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

watch_at_rest() {
	mads=$(status_of .mads.sent)
	polling=$(cpu_percent)
	echo 'health: {enabled: false}' >ibfm.yaml
	ask reload >/dev/null
	idle=$(cpu_percent)
	stall=$(status_of .longest_stall_ms)
}

# measure_rounds NAME OPTION...: sets FIGURES to those of the round with the median time.
measure_rounds() {
	local round
	for ((round = ${ROUNDS:=3}; round > 0; round--)); do
		rm -rf "$1.state"
		measure "$1" "start_$1" "${@:2}"
		echo "$TOOK $PEAK $IBSIM_CPU $(cpu_seconds "$1")" >>"$1.rounds"
		[ "$1 $round" != 'ibfmd 1' ] || watch_at_rest
		stop_all
	done
	read -ra FIGURES < <(sort -g "$1.rounds" | sed -n "$(((ROUNDS + 1) / 2))p")
}

echo 'version: 1' >ibfm.yaml
measure_rounds ibfmd --config "$SCRATCH/ibfm.yaml"
ibfm=("${FIGURES[@]}")
measure_rounds opensm -R ftree --maxsmps 64

heading "cold bring-up of $*, median round"
compare "seconds to SUBNET UP" "${ibfm[0]}" "${FIGURES[0]}"
compare "peak memory, MB" "${ibfm[1]}" "${FIGURES[1]}"
compare "ibsim's CPU seconds" "${ibfm[2]}" "${FIGURES[2]}"
compare "the manager's CPU seconds" "${ibfm[3]}" "${FIGURES[3]}"
for name in ibfmd opensm; do echo "$name, each round: $(cut -d ' ' -f 1 $name.rounds | xargs) s"; done
echo "1.25 times ibsim's CPU time, plus 1 s, is $(calculate "1.25 * ${ibfm[2]} + 1") s"
echo "ibfmd sent $mads MADs, and its loop stalled for at most $stall ms"
echo "at rest it used $idle% of a core, or $polling% while polling counters"
