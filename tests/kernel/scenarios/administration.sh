# shellcheck shell=bash disable=SC2317 # run_cases finds the cases by name
# The kernel's own clients of the SA, and its RMPP, against ibfmd.
. "$(dirname "$0")/../guest/lib.sh"

# Without neighbours, a ping needs multicast to find one, and a path to it.
expect_fresh_ping() {
	ip -n "$1" neighbour flush dev ib0
	ip -n "$2" neighbour flush dev ib0
	expect_ping "$1" "$2"
}

test_hosts_ping_before_and_after_a_cable_is_pulled() {
	start_tree h0 h1 h2
	start_ibfmd
	wait_up 1
	start_ipoib
	expect_ping h0 h1
	expect_ping h1 h2
	expect_equal "$(ask groups 0xc000 --json | jq .groups[0].member_count)" 3 'the broadcast members'
	expect_equal "$(route_value h1 "$(ipv4 h2)" 3260 dlid)" $(($(port_value h2 lid))) "the route's DLID"
	expect_equal "$(route_value h2 "$(ipv6 h1)" 3260 dlid)" $(($(port_value h1 lid))) "the IPv6 route's DLID"

	# Every tree crosses one of the two.
	local uplink ups
	for uplink in 3 4; do
		ups=$(log_count ibfmd 'SUBNET UP')
		sim_do unlink leaf1 "$uplink"
		wait_up $((ups + 1))
		expect_fresh_ping h1 h2
		sim_do relink leaf1 "$uplink"
		wait_up $((ups + 2))
	done
	expect_equal "$(status_of .sa.refused)" 0 'the number of refused requests'
}

# records QUERY...: how many saquery prints.
records() {
	NODE=h2 on_fabric saquery "$@" | grep -c 'Record dump'
}

test_saquery_gets_tables_of_many_segments() {
	start_tree h0 h2
	start_ibfmd
	wait_up 1
	wait_active
	expect_equal "$(records NodeRecord)" 14 'the number of nodes'
	expect_equal "$(records PortInfoRecord)" 38 'the number of ports'
	expect_equal "$(records PathRecord)" 196 'the number of paths, in 63 segments'
	expect_equal "$(records ServiceRecord || true)" 0 'the number of services'
}

# Two leaves only: osmtest asks for each path of each pair in a request of its own.
test_osmtest_passes() {
	generate fattree2 4 2 >fabric.topo
	start_fabric fabric.topo h0 h2
	start_ibfmd
	wait_up 1
	wait_active
	expect_osmtest h2 c v s m a
}

run_cases "$@"
