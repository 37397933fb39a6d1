check_PROGRAMS += tests/kernel/bridge tests/kernel/conformance/conformance tests/kernel/resolve-route
tests_kernel_bridge_SOURCES = tests/kernel/bridge.c
tests_kernel_resolve_route_SOURCES = tests/kernel/resolve_route.c
tests_kernel_conformance_conformance_SOURCES = \
	tests/kernel/conformance/addresses.c \
	tests/kernel/conformance/agents.c \
	tests/kernel/conformance/probe.c \
	tests/kernel/conformance/probe.h \
	tests/kernel/conformance/rmpp.c \
	tests/kernel/conformance/transactions.c

# SCENARIOS are NAME or NAME:CASE; by default all.
check-kernel: test-programs
	BUILD=$(abs_builddir) bash $(top_srcdir)/tests/system/kernel.sh $(SCENARIOS)

clean-kernel:
	rm -rf tests/kernel/module

clean-local: clean-kernel

.PHONY: check-kernel clean-kernel

EXTRA_DIST += \
	tests/kernel/boot \
	tests/kernel/conformance/expected \
	tests/kernel/conformance/lib.sh \
	tests/kernel/guest \
	tests/kernel/module \
	tests/kernel/scenarios
