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
CLEANFILES =
EXTRA_DIST = bench scripts .clang-format .clang-tidy
dist_doc_DATA = README.md CHANGELOG.md COPYING COPYING.BSD-2-Clause COPYING.GPL-2.0

# For units and manual pages, which name the directories that were configured.
substitute = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) \
	-e 's|[@]VERSION@|$(VERSION)|g' -e 's|[@]bindir@|$(bindir)|g' \
	-e 's|[@]sbindir@|$(sbindir)|g' -e 's|[@]sysconfdir@|$(sysconfdir)|g' \
	-e 's|[@]localstatedir@|$(localstatedir)|g' -e 's|[@]runstatedir@|$(runstatedir)|g'

include base/local.mk
include cli/local.mk
include commands/local.mk
include conf/local.mk
include congestion/local.mk
include connections/local.mk
include control/local.mk
include daemon/local.mk
include docs/local.mk
include fabric/local.mk
include hardware/local.mk
include mad/local.mk
include man/local.mk
include manager/local.mk
include packaging/local.mk
include past/local.mk
include perf/local.mk
include plan/local.mk
include policy/local.mk
include probe/local.mk
include report/local.mk
include routing/local.mk
include sa/local.mk
include sim/local.mk
include sm/local.mk
include sma/local.mk
include store/local.mk
include tests/local.mk

# For scripts/lint.
print-cppflags:
	@echo '$(subst ','\'',$(subst '",",$(subst "',",$(AM_CPPFLAGS))))'
.PHONY: print-cppflags
