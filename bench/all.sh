#!/bin/bash
# Builds, and runs every benchmark in turn. It takes long, and wants a quiet machine.
# usage: bench/all.sh
set -uo pipefail
cd "$(dirname "$0")/.." || exit
export BUILD=${BUILD:-build}

scripts/install-packages scripts/packages/{build,test}.txt && scripts/build "$BUILD" test-programs || exit
status=0
for name in bring_up healing failover standby replication scale window routing-speed routing-throughput routing-table \
	administration tenants health simulator congestion; do
	printf '\n== bench/%s.sh\n' $name
	"bench/$name.sh" || status=1
done
exit $status
