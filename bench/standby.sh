#!/bin/bash
# An ibfmd that stands by beside OpenSM, on ibfm-sim: its Gets at rest, and the time to take over.
# usage: [REST=SECONDS] bench/standby.sh [TOPOLOGY]   (default: ../shared's ndr-542.topo, or else a like tree)
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

REST=${REST:-60}
topology_or_tree ndr-542.topo fattree2 32 "${@:1:1}" >fabric.topo
standby_node=$(sed -nE 's/^Ca\s+[0-9]+ "([^"]+)".*/\1/p' fabric.topo | tail -n 1)

start_sim fabric.topo
start_opensm -p 5 -R updn
wait_up 1 opensm
NODE=$standby_node start_ibfmd --priority 1
wait_log ibfmd 'now standby'
# The audit's first round begins a minute after discovery.
sleep 62

sent=$(status_of .mads.sent)
sleep "$REST"
echo "$(status_of .hosts) hosts: $(calculate "($(status_of .mads.sent) - $sent) / $REST" 1) Gets a second at rest"

began=$(now)
stop opensm KILL 2>/dev/null
await_up ibfmd
echo "SUBNET UP $(seconds_since "$began") s after SIGKILL to OpenSM"
