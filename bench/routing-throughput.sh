#!/bin/bash
# Throughput beside OpenSM's best engine for each fabric, as the referee finds it on ibsim. An
# engine counts if it connects all hosts with no credit loop on one VL.
#
#	[KEPT=FILE] bench/routing-throughput.sh ['RECIPE' | TOPOLOGY...]
#	xargs -d '\n' -a bench/directors.txt bench/routing-throughput.sh
#
# OpenSM's figures take most of the time. They are added to the file KEPT, and are taken from there
# for a fabric that it has already.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

[ $# -gt 0 ] || set -- 'fattree3 12 --shuffle' 'fattree3 12 --cut 0.05 --shuffle' \
	'fattree3 12 --cut 0.25' 'dragonfly+ 6 4' 'torus 4 4 3 4' 'dragonfly 5 2 4' 'random 40 6 8' \
	'directors 24 24 3 4 --seed 2 --shuffle' 'directors 16 40 4 2 --seed 5 --cut 0.03 --shuffle'
kept=$(cd "$CALLED_FROM" && realpath "${KEPT:-$SCRATCH/kept}")
touch "$kept"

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

# Leaves the figures of every sound engine in opensm.figures.
try_all_of_opensm() {
	local sum engine
	sum=$(md5sum <fabric.topo | cut -d ' ' -f 1)
	sed -n "s/^$sum //p" "$kept" >opensm.figures
	[ ! -s opensm.figures ] || return 0
	sed -nE 's/^Switch.*"S-([0-9a-f]+)".*"(core|spine[0-9]+").*/0x\1/p' fabric.topo >roots
	for engine in minhop updn ftree dfsssp nue; do try_opensm $engine; done
	if [ -s roots ]; then
		for engine in ftree updn; do try_opensm $engine -a roots; done
	else
		try_opensm lash
	fi
	sed "s/^/$sum /" opensm.figures >>"$kept"
}

printf '%-64s %7s %7s %7s %7s  %s\n' fabric random ratio shift ratio "OpenSM's best"
for recipe; do
	(cd "$CALLED_FROM" && if [ -f "$recipe" ]; then cat "$recipe"; else generate "$recipe"; fi) >fabric.topo
	try_all_of_opensm
	read -r best_random best_shift engine < <(awk '{ print $1 * $2, $0 }' opensm.figures |
		sort -gr | cut -d ' ' -f 2-) || fail "no engine of OpenSM is sound on $recipe"

	start_ibsim fabric.topo
	rm -rf ibfmd.state
	start_ibfmd --once
	finish ibfmd
	read -r random shift _ < <(sound_figures ibfm) || fail "the referee objects: $(cat referee.out)"
	stop ibsim
	printf '%-64s %7s %7s %7s %7s  %s\n' "$recipe" "$random" "$(calculate "$random / $best_random")" \
		"$shift" "$(calculate "$shift / $best_shift")" "$engine" | tee -a rows
done

awk '{ random += log($(NF - 3)); shift += log($(NF - 1)) }
	END { printf "%-64s %15.3f %15.3f\n", "geometric mean", exp(random / NR), exp(shift / NR) }' rows
