# shellcheck shell=bash disable=SC2317 # run_cases finds the cases by name
# Partitions as the kernel's IPoIB meets them.
. "$(dirname "$0")/../guest/lib.sh"
. "$(dirname "$0")/../../system/api-lib.sh"

# write_tenants FULL-MEMBERS-OF-RED [FIRST-PARTITION]
write_tenants() {
	cat >ibfm.yaml <<-END
		partitions:
		${2:-}
		- {name: red, pkey: 0x10, ipoib: true, full: [$1], limited: [h2, h3]}
		- {name: blue, pkey: 0x20, ipoib: true, full: [h4]}
	END
}

# All child interfaces are in one IP network, so that only the partitions keep them apart.
test_child_interfaces_keep_to_their_partition_across_a_reload() {
	local NETWORK=1 host
	write_tenants h1
	start_tree h0 h1 h2 h3 h4
	start_ibfmd --config ibfm.yaml
	wait_up 1
	for host in h1 h2 h3 h4; do ip -n "$host" link set ib0 up; done
	for host in h1 h2 h3; do add_child "$host" 0x8010; done
	add_child h4 0x8020
	wait_until has_carrier h4 ib0.8020
	expect_ping h2 h1
	expect_ping h3 h1
	expect_no_ping h2 h3
	expect_no_ping h4 h1

	# Both ends of the ping gain a key, which the file lists ahead of the one in use.
	start_ping h2 h1
	write_tenants 'h1, h3' '- {name: green, pkey: 0x5, ipoib: true, full: [h1, h2]}'
	ask reload
	expect_equal "$(port_value h2 pkeys/1) $(port_value h2 pkeys/3)" "0x0010 0x8005" "h2's keys"
	expect_no_loss
	expect_ping h2 h3
}

test_hosts_can_ping_only_while_the_api_has_them_in_one_partition() {
	local NETWORK=1 host guids=()
	start_tree h0 h1 h2
	ip -n h0 link set lo up
	PORT=9443 start_cloud
	for host in h1 h2; do guids+=("$(port_value "$host" gids/0 | cut -d : -f 5- | tr -d :)"); done
	ufm POST resources/pkeys "{\"pkey\": \"0xa\", \"guids\": [\"${guids[0]}\", \"${guids[1]}\"]}"
	for host in h1 h2; do
		ip -n "$host" link set ib0 up
		add_child "$host" 0x800a
	done
	wait_until reaches h1 "$(ipv4 h2)"
	ufm POST actions/remove_guids_from_pkey "{\"pkey\": \"0xa\", \"guids\": [\"${guids[1]}\"]}"
	expect_no_ping h1 h2
}

# The key is at index 0, so ib0 itself is in the tenant's partition. h3's function has its own LID.
test_virtual_functions_keep_to_their_tenant() {
	local number
	cat >ibfm.yaml <<-END
		virtual-ports: {enabled: true}
		partitions:
		- {name: red, pkey: 0x10, ipoib: true, index0: true, full: [h1, 0x202, 0x203]}
		- {name: blue, pkey: 0x20, ipoib: true, index0: true, full: [0x204]}
	END
	start_tree h0 h1
	sim_do vport-variant h3 own-lids 1
	for number in 2 3 4; do
		sim_do vport "h$number" 1 "0x20$number"
		add_host "h$number" plug-function
	done
	start_ibfmd --config ibfm.yaml
	wait_active h1 h2 h3 h4
	start_ipoib h1 h2 h3 h4
	expect_ping h2 h3
	expect_ping h1 h2
	expect_equal "$(route_value h2 "$(ipv4 h3)" 7471 dlid)" "$(($(port_value h3 lid)))" "h3's LID"
	expect_equal "$(route_value h1 "$(ipv4 h2)" 7471 dlid)" "$(($(port_value h2 lid)))" "h2's LID"
	expect_no_ping h4 h2
	! on h4 resolve-route "$(ipv4 h2)" 7471 || fail "rdma_cm finds a route to another tenant"
}

# The manager's loopback is in its host's namespace.
curl() {
	on h0 curl "$@"
}

run_cases "$@"
