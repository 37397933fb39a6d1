#!/bin/bash
# Throughput beside OpenSM's best engine for each fabric, as the referee finds it on ibsim. An
# engine counts if it connects all hosts with no credit loop on one VL.
#
#	bench/routing-throughput.sh ['RECIPE'...]
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

[ $# -gt 0 ] || set -- 'fattree3 12 --shuffle' 'fattree3 12 --cut 0.05 --shuffle' \
	'fattree3 12 --cut 0.25' 'dragonfly+ 6 4' 'torus 4 4 3 4' 'dragonfly 5 2 4' 'random 40 6 8'

# Judges the tables that are installed, and prints both throughputs if they are sound.
sound_figures() {
	referee_passes || true
	[ "$(figure unreachable_pairs) $(figure credit_loop) $(figure vls)" != '0 0 1' ] ||
		echo "$(figure random_throughput) $(figure shift_throughput) $1"
}

try_opensm() {
	start_ibsim fabric.topo
	rm -rf opensm.state
	start_opensm --once -R "$@"
	finish opensm || true
	sound_figures "$1${2:++roots}" >>opensm.figures
	stop ibsim
}

printf '%-36s %7s %7s %7s %7s  %s\n' fabric random ratio shift ratio "OpenSM's best"
for recipe; do
	generate "$recipe" >fabric.topo
	sed -nE 's/^Switch.*"S-([0-9a-f]+)".*"(core|spine[0-9]+").*/0x\1/p' fabric.topo >roots
	: >opensm.figures
	for engine in minhop updn ftree lash nue; do try_opensm $engine; done
	if [ -s roots ]; then try_opensm ftree -a roots; fi
	read -r best_random best_shift engine < <(awk '{ print $1 * $2, $0 }' opensm.figures |
		sort -gr | cut -d ' ' -f 2-)

	start_ibsim fabric.topo
	rm -rf ibfmd.state
	start_ibfmd --once
	finish ibfmd
	read -r random shift _ < <(sound_figures ibfm) || fail "the referee objects: $(cat referee.out)"
	stop ibsim
	printf '%-36s %7s %7s %7s %7s  %s\n' "$recipe" "$random" "$(calculate "$random / $best_random")" \
		"$shift" "$(calculate "$shift / $best_shift")" "$engine"
done
