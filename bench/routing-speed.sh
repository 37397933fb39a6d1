#!/bin/bash
# The time to route a large tree, beside OpenSM's ftree engine on ibsim; then the CPU time that the
# general engine takes on irregular fabrics of about 5,000 hosts.
#
#	bench/routing-speed.sh ['RECIPE']
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

recipe=${1:-fattree3 36}

# logged_at PATTERN: when OpenSM logged it, in seconds.
logged_at() {
	local month day time microseconds
	read -r month day time microseconds _ < <(grep -a -- "-> .*$1" opensm.log)
	echo "$(date -d "$month $day $time" +%s).$microseconds"
}

generate "$recipe" >fabric.topo
routing=() whole=()
for _ in 1 2 3 4 5; do
	began=$(now)
	ibfm plan fabric.topo --json >plan.json 2>/dev/null
	whole+=("$(seconds_since "$began")")
	routing+=("$(calculate "$(jq '.route_seconds + .verify_seconds' plan.json)")")
done

start_ibsim fabric.topo
start_opensm -R ftree
wait_log opensm 'ftree tables configured'
opensm=$(calculate "$(logged_at 'tables configured') - $(logged_at 'Entering MASTER')")
stop_all

heading "$recipe, seconds"
compare 'routing and proof' "$(median "${routing[@]}")" "$opensm"
compare 'all of ibfm plan' "$(median "${whole[@]}")" "$opensm"

printf '\n%-44s %12s\n' 'all of ibfm plan, scoring included' 'CPU seconds'
TIMEFORMAT='%U + %S'
for recipe in 'torus 10 10 10 5' 'dragonfly 12 6 5' 'random 1000 16 5' 'random 5000 8 1' \
	'random 400 12 4' 'fattree3 26 --cut 0.35'; do
	generate "$recipe" >fabric.topo
	printf '%-44s %12s\n' "$recipe" \
		"$(calculate "$({ time ibfm plan fabric.topo >/dev/null 2>&1; } 2>&1)" 2)"
done
