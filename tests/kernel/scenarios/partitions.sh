# shellcheck shell=bash disable=SC2317 # run_cases finds the cases by name
# Partitions as the kernel's IPoIB meets them.
. "$(dirname "$0")/../guest/lib.sh"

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

run_cases "$@"
