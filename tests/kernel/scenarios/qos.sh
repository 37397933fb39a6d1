# shellcheck shell=bash disable=SC2317 # run_cases finds the cases by name
# Traffic classes, as the kernel's own clients ask for them.
. "$(dirname "$0")/../guest/lib.sh"

test_rdma_cm_gets_the_level_of_its_class() {
	cat >ibfm.yaml <<-END
		qos:
		  classes:
		    - {name: ip, share: 10%, match: [ipoib]}
		    - {name: storage, share: 30%, match: [nfs-rdma, lustre, srp, {tcp-port: 4420}]}
		    - {name: small, sl: 5, mtu: 1024, match: [{tcp-port: 5000-5010}]}
	END
	start_tree h0 h2
	start_ibfmd --config ibfm.yaml
	wait_up 1
	start_ipoib
	expect_ping h2 h0
	expect_equal "$(route_value h2 "$(ipv4 h0)" 20049 sl)" 2 "the SL of NFS"
	expect_equal "$(route_value h2 "$(ipv6 h0)" 20049 sl)" 2 "the SL of NFS over IPv6"
	expect_equal "$(route_value h2 "$(ipv4 h0)" 20050 sl)" 0 "the SL of an unknown service"
	on h2 resolve-route "$(ipv4 h0)" 5003 >route
	expect_in route '^sl=5$'
	expect_in route '^mtu=3$'
}

run_cases "$@"
