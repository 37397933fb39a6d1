#!/bin/bash
# Membership changes a second, each with --wait, from several clients to a master with a standby, on
# ibfm-sim. Each client puts its own hosts into its own partition by name, and takes them out again.
# Clients use the control socket; with WAY=cli they start `ibfm` for each change.
# usage: [WAY=cli] [CLIENTS=32] [DURATION=10] bench/tenants.sh [TOPOLOGY]
# The default is ../shared/fabrics/hdr-2328.topo or, without that, a fat tree of like size.
source "$(dirname "$0")/lib.sh"

clients=${CLIENTS:-32} duration=${DURATION:-10}
cloud_topology "${@:1:1}" >fabric.topo

standby_is_current() {
	ask managers --json | jq -e 'any(.managers[]; .up_to_date)' >/dev/null
}

# client NUMBER: prints the microseconds of each change.
client() {
	local hosts host verb began said
	mapfile -t hosts < <(awk -v n="$clients" -v i="$1" 'NR % n == i' hosts)
	[ ${#hosts[@]} -gt 0 ] || fail "there are more clients than hosts"
	[ "${WAY:-}" = cli ] ||
		exec "$BUILD/tests/tenant-load" "$SCRATCH/ibfmd.sock" "tenant$1" "$duration" "${hosts[@]}"
	while :; do
		for verb in add remove; do
			for host in "${hosts[@]}"; do
				began=${EPOCHREALTIME/./}
				[ "$began" -lt "$deadline" ] || return 0
				ibfm --socket "$SCRATCH/ibfmd.sock" partitions $verb "tenant$1" "$host" --wait >"said.$1"
				read -r said <"said.$1"
				[[ $said == *': done' ]] || fail "$verb $host has changed nothing"
				echo $((${EPOCHREALTIME/./} - began))
			done
		done
	done
}

start_sim fabric.topo
start_ibfmd --priority 5
wait_up 1
NODE=$(sed -nE 's/^Ca\s+[0-9]+ "([^"]+)".*/\1/p' fabric.topo | tail -n 1) NAME=standby start_ibfmd --priority 1
wait_until standby_is_current
ask partitions isolate --wait >/dev/null
for ((i = 0; i < clients; i++)); do ask partitions create "tenant$i" --wait >/dev/null; done

# Hosts that have a name of their own, and whose adapters can be told apart.
sed -nE 's/^Ca\s.*# *"(.*)".*/\1/p' fabric.topo | grep -vE 'Mellanox|^localhost' |
	awk '{ hosts[$1]; if (seen[$0]++) alike[$1] } END { for (host in hosts) if (!(host in alike)) print host }' |
	sort >hosts

cpu=$(cpu_seconds ibfmd) began=$(now)
deadline=$((${began/./} + duration * 1000000))
for ((i = 0; i < clients; i++)); do start "client$i" client $i; done
for ((i = 0; i < clients; i++)); do
	wait "${PID[client$i]}" || fail "client $i failed: $(tail -n 1 "client$i.log")"
	unset "PID[client$i]"
done
seconds=$(seconds_since "$began")

grep -hxE '[0-9]+' client*.log | sort -n >latencies
changes=$(wc -l <latencies)
wait_until standby_is_current

printf '%-36s %s\n' \
	'adapters; hosts changed' "$(status_of .hosts); $(wc -l <hosts)" \
	'clients' "$clients" \
	'changes a second' "$(calculate "$changes / $seconds" 0)" \
	'median milliseconds' "$(calculate "$(sed -n "$(((changes + 1) / 2))p" latencies) / 1000" 0)" \
	'longest milliseconds' "$(calculate "$(tail -n 1 latencies) / 1000" 0)" \
	"the master's CPU ms for each" "$(calculate "($(cpu_seconds ibfmd) - $cpu) * 1000 / $changes" 1)"
