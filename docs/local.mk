# Laid out as in the source, so that the links hold.
manualdir = $(docdir)/docs
dist_manual_DATA = \
	docs/architecture.md \
	docs/cloud.md \
	docs/configure.md \
	docs/congestion.md \
	docs/install.md \
	docs/jobs.md \
	docs/leave-opensm.md \
	docs/limits.md \
	docs/managers.md \
	docs/on-call.md \
	docs/operate.md \
	docs/page.png \
	docs/performance.md \
	docs/routing.md \
	docs/runbooks.md \
	docs/security.md \
	docs/troubleshooting.md \
	docs/web.md \
	docs/words.md

referencedir = $(manualdir)/reference
dist_reference_DATA = \
	docs/reference/administration.md \
	docs/reference/api.md \
	docs/reference/changes.md \
	docs/reference/congestion.md \
	docs/reference/durability.md \
	docs/reference/hardware.md \
	docs/reference/interfaces.md \
	docs/reference/mastership.md \
	docs/reference/monitoring.md \
	docs/reference/opensm.md \
	docs/reference/partitions.md \
	docs/reference/qos.md \
	docs/reference/rdma.md \
	docs/reference/routing.md \
	docs/reference/simulator.md \
	docs/reference/testing.md \
	docs/reference/virtual-ports.md
