include tests/kernel/local.mk
include tests/referee/local.mk

if HAVE_CHECK
check_PROGRAMS += tests/unit
endif

# What the unit tests share with the fuzzer.
test_support = \
	tests/fuzz/fuzz.c \
	tests/fuzz/fuzz.h \
	tests/fuzz/answers.c \
	tests/fuzz/files.c \
	tests/fuzz/requests.c \
	tests/support/disk.c \
	tests/support/disk.h \
	tests/support/rig.c \
	tests/support/rig.h \
	tests/support/rig_manager.c \
	tests/support/scratch.c \
	tests/support/scratch.h \
	tests/support/test.h

tests_unit_SOURCES = $(test_support) \
	tests/base/clock.c \
	tests/base/containers.c \
	tests/base/text.c \
	tests/cli/parse.c \
	tests/conf/files.c \
	tests/conf/import.c \
	tests/conf/key_files.c \
	tests/conf/reading.c \
	tests/conf/schema.c \
	tests/conf/support.h \
	tests/congestion/manager.c \
	tests/congestion/model.c \
	tests/congestion/settings.c \
	tests/daemon/control.c \
	tests/fabric/generate.c \
	tests/fabric/model.c \
	tests/fabric/topology.c \
	tests/fuzz/corpus.c \
	tests/hardware/inventory.c \
	tests/hardware/labels.c \
	tests/hardware/probe.c \
	tests/mad/engine.c \
	tests/mad/ports.c \
	tests/mad/reconciler.c \
	tests/api/cloud.c \
	tests/api/cloud.h \
	tests/api/roles.c \
	tests/api/standby.c \
	tests/api/ufm.c \
	tests/jobs/cluster.c \
	tests/jobs/cluster.h \
	tests/jobs/commands.c \
	tests/jobs/faults.c \
	tests/jobs/hosts.c \
	tests/jobs/routes.c \
	tests/manager/changes.c \
	tests/manager/commands.c \
	tests/manager/damping.c \
	tests/manager/discovery.c \
	tests/manager/healing.c \
	tests/manager/incremental.c \
	tests/manager/maintenance.c \
	tests/mastership/election.c \
	tests/mastership/kept.c \
	tests/mastership/keys.c \
	tests/mastership/managers.c \
	tests/mastership/managers.h \
	tests/mastership/outlook.c \
	tests/mastership/replication.c \
	tests/mastership/strangers.c \
	tests/mastership/storms.c \
	tests/multicast/trees.c \
	tests/perf/counters.c \
	tests/perf/health.c \
	tests/perf/on_call.c \
	tests/perf/on_call.h \
	tests/perf/questions.c \
	tests/perf/times.c \
	tests/perf/verdict.c \
	tests/perf/why.c \
	tests/policy/automation.c \
	tests/policy/cluster.c \
	tests/policy/cluster.h \
	tests/policy/hosts.c \
	tests/policy/isolating.c \
	tests/policy/keys.c \
	tests/policy/names.c \
	tests/policy/partitions.c \
	tests/policy/reload.c \
	tests/policy/routing.c \
	tests/policy/tenants.c \
	tests/qos/classes.c \
	tests/qos/import.c \
	tests/qos/managed.c \
	tests/qos/support.h \
	tests/qos/tables.c \
	tests/repair/adoption.c \
	tests/repair/balance.c \
	tests/repair/faults.c \
	tests/repair/maintenance.c \
	tests/repair/order.c \
	tests/repair/site.c \
	tests/repair/site.h \
	tests/repair/unseen.c \
	tests/report/cabling.c \
	tests/report/commands.c \
	tests/report/exports.c \
	tests/routing/contest.c \
	tests/routing/directors.c \
	tests/routing/engines.c \
	tests/routing/fabrics.c \
	tests/routing/fabrics.h \
	tests/routing/options.c \
	tests/routing/revision.c \
	tests/routing/score.c \
	tests/routing/verify.c \
	tests/sa/client.c \
	tests/sa/client.h \
	tests/sa/groups.c \
	tests/sa/paths.c \
	tests/sa/records.c \
	tests/sa/registrations.c \
	tests/sim/fabric.c \
	tests/sim/mad_layer.c \
	tests/sm/audit.c \
	tests/sm/bring_up.c \
	tests/sm/devices.c \
	tests/sm/devices.h \
	tests/sm/late.c \
	tests/sm/links.c \
	tests/sm/refusals.c \
	tests/sm/slow.c \
	tests/sm/switch_info.c \
	tests/sm/window.c \
	tests/sma/bench.c \
	tests/sma/bench.h \
	tests/sma/port.c \
	tests/sma/tables.c \
	tests/store/history.c \
	tests/store/merge.c \
	tests/store/records.c \
	tests/store/sections.c \
	tests/store/store.c \
	tests/storm/blind.c \
	tests/storm/faults.c \
	tests/storm/functions.c \
	tests/storm/hard.c \
	tests/storm/jobs.c \
	tests/storm/planted.c \
	tests/storm/safety.c \
	tests/storm/safety.h \
	tests/storm/seeds.c \
	tests/storm/shortcuts.c \
	tests/storm/shortcuts.h \
	tests/storm/soak.c \
	tests/storm/storm.c \
	tests/storm/storm.h \
	tests/storm/tenancy.c \
	tests/storm/tenants.c \
	tests/storm/tenants.h \
	tests/storm/truth.c \
	tests/virtual/functions.c \
	tests/virtual/functions.h \
	tests/virtual/setup.c \
	tests/virtual/tenants.c \
	tests/support/test.c \
	tests/support/traffic.c \
	tests/support/traffic.h

if HAVE_PCAP
tests_unit_SOURCES += tests/connections/capture.c tests/connections/decode.c
endif

tests/fuzz/corpus.$(OBJEXT) tests/store/sections.$(OBJEXT): AM_CPPFLAGS += -DSOURCE_DIR='"$(abs_top_srcdir)"'
tests_unit_LDADD = $(LDADD) $(CHECK_LIBS)

# For scripts/fuzz, which builds it with clang.
EXTRA_PROGRAMS += tests/fuzzer
tests_fuzzer_SOURCES = $(test_support) tests/fuzz/main.c
tests_fuzzer_LDFLAGS = -fsanitize=fuzzer

# Its own flags keep ibfm's headers and sanitizers out of it.
check_PROGRAMS += tests/sa-ask
tests_sa_ask_CPPFLAGS = -D_GNU_SOURCE
tests_sa_ask_CFLAGS = -std=c11 $(WARNING_CFLAGS)
tests_sa_ask_LDADD = -libumad
tests_sa_ask_SOURCES = tests/sa/ask/main.c

check_PROGRAMS += tests/tenant-load
tests_tenant_load_SOURCES = tests/policy/load/main.c

check_PROGRAMS += tests/fill-history
tests_fill_history_SOURCES = tests/perf/fill/main.c

check_PROGRAMS += tests/sa-load
tests_sa_load_SOURCES = tests/sa/load/main.c

test-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

check-local: test-programs
	$(top_srcdir)/scripts/check-includes
	BUILD=$(abs_builddir) $(top_srcdir)/tests/run

.PHONY: test-programs

EXTRA_DIST += tests/fuzz/corpus tests/fuzz/unguided.txt tests/release tests/run tests/system
