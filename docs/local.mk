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
	docs/on-call.md \
	docs/operate.md \
	docs/page.png \
	docs/performance.md \
	docs/routing.md \
	docs/security.md

referencedir = $(manualdir)/reference
dist_reference_DATA = \
	docs/reference/administration.md \
	docs/reference/durability.md \
	docs/reference/hardware.md \
	docs/reference/interfaces.md \
	docs/reference/monitoring.md \
	docs/reference/partitions.md \
	docs/reference/qos.md \
	docs/reference/rdma.md \
	docs/reference/simulator.md \
	docs/reference/testing.md \
	docs/reference/virtual-ports.md
