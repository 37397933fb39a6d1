AC_INIT([ibfm], [0.2.0])
AC_CONFIG_SRCDIR([fabric/fabric.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_SED
PKG_PROG_PKG_CONFIG

# Autoconf 2.69 has no --runstatedir. Every version takes runstatedir=DIR.
AC_SUBST([runstatedir], [${runstatedir:-'${localstatedir}/run'}])

PKG_CHECK_MODULES([REQUIRED], [libibumad libibmad yaml-0.1 sqlite3 jansson >= 2.13 nettle libarchive])
AC_CHECK_LIB([ev], [ev_run], [:], [AC_MSG_ERROR([libev is missing (libev-dev, libev-devel)])])
AC_CHECK_LIB([csv], [csv_init], [:], [AC_MSG_ERROR([libcsv is missing (libcsv-dev, libcsv-devel)])])

# ib_types.h includes its neighbours by a path that starts inside the infiniband directory.
AC_MSG_CHECKING([for OpenSM's iba/ib_types.h])
for dir in $($PKG_CONFIG --variable=includedir libibumad) /usr/include /usr/local/include; do
	AS_IF([test -f "$dir/infiniband/iba/ib_types.h"], [ib_include=$dir/infiniband; break])
done
AC_MSG_RESULT([${ib_include:-no}])
AS_IF([test -z "$ib_include"],
      [AC_MSG_ERROR([OpenSM's headers are missing (libopensm-dev, opensm-devel)])])
AC_SUBST([IB_TYPES_CPPFLAGS], ["-idirafter $ib_include"])

dnl OPTIONAL_LIBRARY(option, NAME, module, purpose): used if found, required if asked for.
AC_DEFUN([OPTIONAL_LIBRARY], [
	AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [build without $3 ($4)])])
	have_$1=0
	AS_IF([test "$with_$1" != no],
	      [PKG_CHECK_MODULES([$2], [$3], [have_$1=1],
				 [AS_IF([test "$with_$1" = yes], [AC_MSG_ERROR([$3 is missing])])])])
	AC_DEFINE_UNQUOTED([HAVE_$2], [$have_$1], [1 if built with $3])
	AM_CONDITIONAL([HAVE_$2], [test $have_$1 = 1])
])
OPTIONAL_LIBRARY([systemd], [SYSTEMD], [libsystemd], [readiness and watchdog])
OPTIONAL_LIBRARY([http], [HTTP], [libmicrohttpd gnutls], [web page, metrics and API])
OPTIONAL_LIBRARY([pcap], [PCAP], [libpcap], [packet captures])
OPTIONAL_LIBRARY([check], [CHECK], [check], [unit tests])

AC_ARG_WITH([javascript], [AS_HELP_STRING([--with-javascript=DIR],
	[where the web page's libraries are @<:@/usr/share/javascript, else the tarball's@:>@])],
	[], [with_javascript=/usr/share/javascript])
dnl PAGE_LIBRARY(file, pattern that a usable version has, package, what the page lacks without it)
AC_DEFUN([PAGE_LIBRARY], [
	AC_MSG_CHECKING([for $1])
	found=no
	for dir in "$with_javascript" "$(cd "$srcdir" && pwd)/report/web/libraries"; do
		AS_IF([grep -qsE '$2' "$dir/$1"], [found=$dir/$1; break])
	done
	AC_MSG_RESULT([$found])
	AS_IF([test "$found" = no], [AC_MSG_WARN([$1 is missing ($3): the web page will have no $4])],
	      [PAGE_LIBRARIES="$PAGE_LIBRARIES $found"])
])
PAGE_LIBRARIES=
PAGE_LIBRARY([jquery/jquery.min.js], [jQuery v3\.], [libjs-jquery], [tables])
AS_IF([test "$found" != no],
      [PAGE_LIBRARY([jquery-datatables/jquery.dataTables.min.js], [version ?= ?"1\.1],
		    [libjs-jquery-datatables], [tables])])
PAGE_LIBRARY([chart.js/chart.min.js], [Chart\.js v3\.], [libjs-chart.js], [plots])
AC_SUBST([PAGE_LIBRARIES])

AC_CHECK_DECL([__clang__], [], [AC_SUBST([GCC_ONLY_CFLAGS], [-Wno-format-truncation])])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR_CFLAGS], [-Werror])])

AC_ARG_ENABLE([sanitizers],
	      [AS_HELP_STRING([--enable-sanitizers=LIST], [such as address,undefined or thread])])
AS_IF([test "${enable_sanitizers:-no}" != no],
      [AC_SUBST([SANITIZER_CFLAGS], ["-fsanitize=$enable_sanitizers -fno-sanitize-recover=all"])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
