# One non-recursive build. Each folder lists its own files in its local.mk.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) $(IB_TYPES_CPPFLAGS) $(REQUIRED_CFLAGS) \
	$(SYSTEMD_CFLAGS) $(HTTP_CFLAGS) $(PCAP_CFLAGS) \
	-DSYSCONFDIR='"$(sysconfdir)"' -DLOCALSTATEDIR='"$(localstatedir)"' \
	-DRUNSTATEDIR='"$(runstatedir)"' -DPKGLIBEXECDIR='"$(pkglibexecdir)"'
WARNING_CFLAGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	$(GCC_ONLY_CFLAGS) -Wno-missing-field-initializers -Wundef -Wvla $(WERROR_CFLAGS)
# No fused multiply-add: routing must give the same tables on every processor.
AM_CFLAGS = -std=c11 -pthread -ffp-contract=off $(WARNING_CFLAGS) $(SANITIZER_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed
LDADD = libibfm.a $(REQUIRED_LIBS) $(SYSTEMD_LIBS) $(HTTP_LIBS) $(PCAP_LIBS) -lev -lcsv -lm
ARFLAGS = cr

noinst_LIBRARIES = libibfm.a
libibfm_a_SOURCES =
bin_PROGRAMS =
sbin_PROGRAMS =
pkglibexec_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
dist_man_MANS =
dist_doc_DATA =
tests_unit_SOURCES =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =

include base/local.mk
include mad/local.mk
include mad/umad/local.mk
include fabric/local.mk
include fabric/topology/local.mk
include policy/local.mk
include conf/local.mk
include routing/local.mk
include routing/multicast/local.mk
include routing/repair/local.mk
include congestion/local.mk
include plan/local.mk
include sm/local.mk
include sa/local.mk
include perf/local.mk
include store/local.mk
include manager/local.mk
include report/local.mk
include control/local.mk
include daemon/local.mk
include connections/local.mk
include sma/local.mk
include sim/local.mk
include sim/umad/local.mk
include cli/local.mk
include packaging/local.mk
include tests/local.mk
include tests/kernel/local.mk

EXTRA_DIST += scripts packaging/debian packaging/ibfm.spec .clang-format .clang-tidy
dist_doc_DATA += README.md docs/architecture.md docs/install.md docs/performance.md docs/security.md

# For scripts/lint.
print-cppflags:
	@echo '$(subst ','\'',$(subst '",",$(subst "',",$(AM_CPPFLAGS))))'
.PHONY: print-cppflags
