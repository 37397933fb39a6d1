# shellcheck shell=bash
# Running the conformance program, alike on the kernel and under `ibfm-sim exec`.

# Both ports of one adapter on a switch, so that one process can be client and server.
write_conformance_topology() {
	cat <<-END
		Hca 2 "h0"
		[1] "s0"[1]
		[2] "s0"[2]

		Switch 4 "s0"
		[1] "h0"[1]
		[2] "h0"[2]
	END
}

# expect_conformance COMMAND: that removes the adapter. OpenSM sets the ports up, and leaves.
expect_conformance() {
	mkdir opensm.state
	printf '%s : ALL=full ;\n' Default=0x7fff Second=0x10 >opensm.state/partitions.conf
	start_opensm --once --lmc 1
	finish opensm
	mkfifo remove
	start remover bash -c "read -r <remove; $1"
	LIMIT=300 on_fabric conformance remove >results
	diff -U 0 "$ROOT/tests/kernel/conformance/expected" results
}
