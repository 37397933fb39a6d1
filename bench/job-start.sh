#!/bin/bash
# What the start of a job costs on ibfm-sim, beside the repair of an uplink and a cold bring-up in the
# same run. A command is timed until it returns, and a repair from the fault to SUBNET UP.
# usage: bench/job-start.sh [RADIX]       default: 36, which has 11,664 hosts
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

radix=${1:-36}
hosts=$((radix ** 3 / 4))

# scattered SEED COUNT: that many hosts from all over the fabric, in a random order of rank.
scattered() {
	seq 0 $((hosts - 1)) | awk -v state="$1" '{ print (state = (state * 48271 + 1) % 2147483647), "h" $1 }' |
		sort -n | sed -n "1,$2s/.* //p" | paste -sd ,
}

# timed COMMAND...: after a quiet spell.
timed() {
	sleep 2
	local began=$EPOCHREALTIME
	"$@" >/dev/null
	calculate "($EPOCHREALTIME - $began) * 1000" 1
}

lose() {
	sim_do unlink "$@"
	grep -qa 'SUBNET UP' <&"$followed"
}

repair() {
	exec {followed}< <(exec timeout "$PATIENCE" tail -n 0 -f --pid "${PID[ibfmd]}" ibfmd.log)
	local follower=$!
	timed lose "$@"
	kill "$follower"
	sim_do relink "$@"
	sleep 3
}

generate fattree3 "$radix" >fabric.topo
start_sim fabric.topo
began=$(now)
start_ibfmd
await_up ibfmd
cold=$(calculate "($EPOCHREALTIME - $began) * 1000" 1)

repairs=() starts=()
for pod in 1 2 3 4 5; do repairs+=("$(repair "leaf$pod.1" $((radix / 2 + 2)))"); done
memory=$(peak_megabytes ibfmd)
for job in 1 2 3 4 5; do
	starts+=("$(timed ask jobs add "$job" "$(scattered "$job" 64)" --wait)")
done
ask jobs sync --wait </dev/null >/dev/null
size=$((hosts > 8192 ? 4096 : hosts / 2))
large=$(timed ask jobs add large "$(scattered 6 "$size")" --wait)

echo "64 hosts: $(median "${starts[@]}") ms (${starts[*]}); an uplink: $(median "${repairs[@]}") ms;" \
	"ratio $(calculate "$(median "${starts[@]}") / $(median "${repairs[@]}")" 2)"
echo "$size hosts: $large ms; cold bring-up: $cold ms; ratio $(calculate "$large / $cold" 2)"
echo "peak memory: $(peak_megabytes ibfmd) MB; without jobs: $memory MB;" \
	"ratio $(calculate "$(peak_megabytes ibfmd) / $memory" 2)"
ask jobs
