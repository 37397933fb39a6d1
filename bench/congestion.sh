#!/bin/bash
# Congestion control in the model, with derived settings, on fabrics and seeds that the derivation
# was not fitted to. OpenSM derives nothing, so the comparison is with congestion control off.
#
#	bench/congestion.sh [incast] [permutation] [speed]
#
# SEEDS lists the seeds (default: 101 102). OPTIONS is passed to `ibfm congestion simulate`.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

read -ra seeds <<<"${SEEDS:-101 102}"
read -ra options <<<"${OPTIONS:-}"

# each_seed OPTION...: one result for each seed, on fabric.topo.
each_seed() {
	local seed
	for seed in "${seeds[@]}"; do
		ibfm congestion simulate fabric.topo --seed "$seed" --json "${options[@]}" "$@" 2>/dev/null
	done
}

incast() {
	local recipe rate senders
	printf '\nIncast: the worst of 4 to 64 senders and of all seeds, off -> on\n'
	printf '%-34s %-5s %-16s %-16s %s\n' fabric rate 'worst victim' 'hot link' Jain
	for recipe in 'fattree2 24' 'fattree3 10 --cut 0.03 --shuffle' 'dragonfly+ 4 9'; do
		read -ra words <<<"$recipe"
		generate "${words[@]}" >fabric.topo
		for rate in EDR HDR NDR; do
			for senders in 4 8 16 32 64; do
				each_seed --rate 4x$rate --senders $senders
			done | jq -rs 'def worst(f): [.[] | f | numbers] | min;
				[worst(.off.worst_victim_keeps), worst(.on.worst_victim_keeps),
				 worst(.off.hot_link_busy), worst(.on.hot_link_busy),
				 worst(.off.fairness), worst(.on.fairness)] | @tsv' |
				xargs printf '%-34s %-5s %.3f -> %.3f   %.3f -> %.3f   %.3f -> %.3f\n' "$recipe" $rate
		done
	done
}

permutation() {
	local recipe rate
	printf '\nRandom permutation: throughput on over off, the worst of all seeds\n'
	for recipe in 'fattree2 14' 'fattree3 6 4 --cut 0.03 --shuffle' 'dragonfly+ 3 4'; do
		read -ra words <<<"$recipe"
		generate "${words[@]}" >fabric.topo
		for rate in EDR HDR NDR; do
			each_seed --rate 4x$rate --pattern permutation --duration 10 |
				jq -s 'map(.on.total_gbps / .off.total_gbps) | min' |
				xargs printf '%-34s %-5s %.3f\n' "$recipe" $rate
		done
	done
}

speed() {
	local senders began
	printf '\n10 ms of incast on 648 HDR hosts, off and on, with routing\n'
	generate fattree2 36 >fabric.topo
	for senders in 64 647; do
		began=$(now)
		ibfm congestion simulate fabric.topo --duration 10 --senders $senders >/dev/null 2>&1
		echo "$senders senders: $(seconds_since "$began") s"
	done
}

[ $# -gt 0 ] || set -- incast permutation speed
for part; do
	case $part in
	incast) incast ;;
	permutation) permutation ;;
	speed) speed ;;
	*) fail "there is no part '$part'" ;;
	esac
done
