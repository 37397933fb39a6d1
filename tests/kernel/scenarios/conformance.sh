# shellcheck shell=bash disable=SC2317 # run_cases finds the cases by name
. "$(dirname "$0")/../guest/lib.sh"
. "$ROOT/tests/kernel/conformance/lib.sh"

test_the_kernel_gives_the_expected_results() {
	write_conformance_topology >fabric.topo
	start_fabric fabric.topo h0
	expect_conformance 'echo unplug h0 >adapters'
}

run_cases "$@"
