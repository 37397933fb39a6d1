# rpmbuild -tb ibfm-VERSION.tar.gz
Name:           ibfm
Version:        0.2.0
Release:        1%{?dist}
Summary:        InfiniBand subnet manager and fabric manager
License:        (GPL-2.0-only OR BSD-2-Clause) AND MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc, make, libcsv-devel, libev-devel, opensm-devel
BuildRequires:  pkgconfig(jansson) >= 2.13
BuildRequires:  pkgconfig(libarchive), pkgconfig(libibmad), pkgconfig(libibumad)
BuildRequires:  pkgconfig(gnutls), pkgconfig(libmicrohttpd), pkgconfig(libpcap), pkgconfig(libsystemd)
BuildRequires:  pkgconfig(nettle), pkgconfig(sqlite3), pkgconfig(yaml-0.1)

%description
ibfm discovers an InfiniBand fabric, assigns addresses, computes routes, checks
them for black holes and credit loops before it writes them, and repairs
them when cables fail. It also serves path and multicast queries and manages
partitions, quality of service and congestion control.

The package includes a virtual fabric to rehearse on. Installing it does not
start the manager.

%prep
%setup -q

%build
%configure runstatedir=/run --docdir=%{_docdir}/%{name}
%make_build

%install
%make_install

# No preset is applied: the subnet may have a manager already.
%post
modprobe ib_umad >/dev/null 2>&1 || :

%preun
[ "$1" -gt 0 ] || systemctl disable --now ibfmd.service >/dev/null 2>&1 || :
[ "$1" -gt 0 ] || systemctl stop 'ibfmd@*.service' >/dev/null 2>&1 || :

%postun
systemctl daemon-reload >/dev/null 2>&1 || :
[ "$1" -eq 0 ] || systemctl try-restart ibfmd.service 'ibfmd@*.service' >/dev/null 2>&1 || :

%files
%{_bindir}/ibfm
%{_bindir}/ibfm-sim
%{_sbindir}/ibfmd
%{_libexecdir}/ibfm/
%{_prefix}/lib/systemd/system/ibfmd*.service
%{_prefix}/lib/modules-load.d/ibfm.conf
%{_datadir}/bash-completion/completions/*
%{_datadir}/ibfm
%{_mandir}/man*/ibfm*
%doc %{_docdir}/%{name}/
