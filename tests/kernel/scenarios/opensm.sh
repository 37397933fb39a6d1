# shellcheck shell=bash disable=SC2317 # run_cases finds the cases by name
# Unmodified OpenSM vouches for the rig.
. "$(dirname "$0")/../guest/lib.sh"

test_hosts_ping_over_ipoib() {
	start_tree h0 h1 h2
	start_opensm
	wait_active
	start_ipoib
	expect_ping h0 h1
	expect_ping h1 h2
	expect_equal "$(route_value h1 "$(ipv4 h2)" 3260 dlid)" $(($(port_value h2 lid))) "the route's DLID"
}

test_a_ping_crosses_the_tables_that_the_manager_wrote() {
	start_tree h0 h2
	start_opensm
	start_ipoib
	expect_ping h0 h2
	stop opensm
	start_ping h0 h2
	expect_no_loss
	sim_do route leaf0 $(($(port_value h2 lid))) 255
	expect_no_ping h0 h2
}

test_child_interfaces_keep_to_their_partition() {
	mkdir opensm.state
	cat >opensm.state/partitions.conf <<-END
		Default=0x7fff,ipoib : ALL=full ;
		Tenant=0x10,ipoib : ALL=limited, SELF=full ;
	END
	start_tree h0 h1 h2
	start_opensm
	start_ipoib
	local NETWORK=1 host
	for host in "${HOSTS[@]}"; do add_child "$host" 0x8010; done
	expect_ping h1 h0
	expect_ping h2 h0
	expect_no_ping h1 h2
}

test_ibfm_probe_sends_no_set() {
	generate fattree2 4 | sed 's/devid=0xd2f0/devid=0xd2f2/; s/devid=0x101b/devid=0x1021/' >fabric.topo
	start_fabric fabric.topo h0 h2
	start_opensm
	wait_active
	stop opensm KILL
	sim_do adaptive-routing spine1 on
	sim_do clear-counters
	NODE=h2 expect_status 1 on_fabric ibfm probe probe.tar.gz
	expect_in out 'holds +firmware .*"28.40.1000"'
	expect_in out 'holds +counters'
	expect_in out 'FAILS +static-routes'
	expect_in out 'Assumptions that fail: 1\.'
	sim_do counters >counted
	expect_in counted '^gets=[1-9][0-9]{2}'
	expect_in counted '^sets=0$'
}

run_cases "$@"
