#!/bin/bash
# Cold bring-up on ibfm-sim of ConnectX-7 hosts: without virtual ports, and with so many functions on
# each host, each in another tenant.
# usage: [FUNCTIONS=16] [ROUNDS=3] bench/virtual-ports.sh [SHAPE SIZE...]     (default: fattree3 20)
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

functions=${FUNCTIONS:-16} rounds=${ROUNDS:-3}
[ $# -gt 0 ] || set -- fattree3 20
generate "$@" >fabric.topo

# A function's GUID is its index, followed by its host's place in the topology.
write_config() {
	local index
	echo "virtual-ports: {enabled: $1}"
	echo 'partitions:'
	for ((index = 1; index <= functions; index++)); do
		printf -- '- {name: t%d, pkey: %d, full: [0x02%06x00000000-0x02%06xffffffff]}\n' \
			"$index" "$index" "$index" "$index"
	done
}

# measure ENABLED FUNCTIONS: prints seconds and MADs.
measure() {
	local began took
	write_config "$1" >ibfm.yaml
	rm -rf ibfmd.state
	start_sim fabric.topo
	sim_do vports-everywhere "$2" >/dev/null
	began=$(now)
	start_ibfmd --config "$SCRATCH/ibfm.yaml"
	await_up ibfmd
	took=$(seconds_since "$began")
	[ "$(sim_do vports-everywhere "$2" | jq '.active == .functions')" = true ] ||
		fail "not every function is Active"
	echo "$took $(status_of .mads.sent)"
	stop_all
}

for ((round = 0; round < rounds; round++)); do
	measure false 0 >>without
	measure true "$functions" >>with
done
read -r plain plain_mads < <(sort -g without | sed -n "$(((rounds + 1) / 2))p")
read -r full full_mads < <(sort -g with | sed -n "$(((rounds + 1) / 2))p")
echo "cold bring-up of $*, median of $rounds"
echo "without virtual ports: $plain s, $plain_mads MADs"
echo "with $functions functions on each host: $full s, $full_mads MADs"
echo "ratio: $(calculate "$full / $plain" 1)"
