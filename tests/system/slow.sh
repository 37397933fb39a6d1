#!/bin/bash
# Devices that are slow, or whose links must restart, under the real daemon.
# shellcheck disable=SC2317 # cases are called by name
source "$(dirname "$0")/lib.sh"

test_a_slow_leaf_comes_up_after_the_others() {
	generate fattree2 4 >fabric.topo
	start_sim fabric.topo
	sim_do delay leaf3 550
	start_ibfmd
	wait_up 1
	expect_in ibfmd.log 'SUBNET UP: 6 hosts'
	wait_log ibfmd 'SUBNET UP: 8 hosts'
	wait_until status_is '[.state, .problems[].kind] | join(" ")' 'up slow'
	sim_do heal
	wait_until referee_passes
	expect_not_in ibfmd.log 'does not answer'
}

test_links_restart_for_fewer_vls_on_ibsim() {
	need_programs smpquery
	echo 'subnet: {max-vls: 2}' >ibfm.yaml
	generate fattree2 4 >fabric.topo
	start_ibsim fabric.topo
	start_ibfmd --config ibfm.yaml
	wait_up 1
	wait_until referee_passes
	on_fabric smpquery -D portinfo 0,1,2 1 >port
	expect_in port 'OperVLs:\.*VL0-1$'
}

run_cases "$@"
