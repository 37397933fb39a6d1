dist_doc_DATA += \
	docs/administration.md \
	docs/architecture.md \
	docs/configuration.md \
	docs/congestion.md \
	docs/daemon.md \
	docs/healing.md \
	docs/import.md \
	docs/install.md \
	docs/kernel-tests.md \
	docs/mastership.md \
	docs/operating.md \
	docs/page.png \
	docs/partitions.md \
	docs/performance.md \
	docs/qos.md \
	docs/rdma.md \
	docs/repair.md \
	docs/routing.md \
	docs/security.md \
	docs/simulator.md \
	docs/testing.md \
	docs/topology-files.md
