#!/bin/bash
# A standby on ibfm-sim, with every host in a tenant of 32: the time to copy everything, to have one
# change on both disks, and to take over.
# usage: bench/replication.sh [RADIX]     (of a three-level fat tree; default 56, for 43,904 hosts)
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

readonly TENANT=32 CHANGES=21

generate fattree3 "${1:-56}" >fabric.topo
hosts=$(grep -c '^Ca' fabric.topo)
echo 'partitions: [{name: default, limited: all}]' >isolated.yaml
start_sim fabric.topo
start_ibfmd --priority 5 --config isolated.yaml
await_up ibfmd

make_tenant() {
	ask partitions create "t$1"
	ask partitions add "t$1" "h[$(($1 * TENANT))-$(($1 * TENANT + TENANT - 1))]"
}

for ((tenant = 0; tenant < hosts / TENANT; tenant++)); do make_tenant $tenant; done >/dev/null
ask partitions remove t0 h1 --wait --timeout 600 >/dev/null

# The median seconds that a change takes without --wait.
change_seconds() {
	local change began times=()
	for ((change = 0; change < CHANGES; change++)); do
		began=$(now)
		ask partitions "$1" "t$((change + 1))" "h$((change * TENANT + TENANT))" >/dev/null
		times+=("$(seconds_since "$began")")
	done
	median "${times[@]}"
}

alone=$(change_seconds remove)
NAME=b NODE=h$((hosts - 1)) start_ibfmd --priority 1 --config isolated.yaml
POLL=0.05 wait_log b 'now standby'
began=$(now)
NAME=b POLL=0.1 wait_until status_is .replica current
echo "$hosts hosts, $(ask state export | jq '[.sections[] | length] | add') records:" \
	"copied in $(seconds_since "$began") s"
sleep 5
echo "a change is acknowledged after $alone s alone, and after $(change_seconds add) s with the standby"
expect_not_in ibfmd.log 'is stale'
ask partitions add t0 h1 --wait --timeout 600 >/dev/null

began=$(now)
stop ibfmd KILL 2>/dev/null
wait_log b 'now master'
echo "the standby is master $(seconds_since "$began") s after SIGKILL"
await_up b
echo "and logs SUBNET UP after $(seconds_since "$began") s"
