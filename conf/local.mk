libibfm_a_SOURCES += \
	conf/conf.c \
	conf/conf.h \
	conf/document.c \
	conf/document.h \
	conf/files.c \
	conf/files.h \
	conf/import.h \
	conf/import_congestion.c \
	conf/import_keys.c \
	conf/import_leftovers.c \
	conf/import_options.c \
	conf/import_partitions.c \
	conf/import_parts.h \
	conf/import_qos.c \
	conf/import_routing.c \
	conf/last_good.c \
	conf/last_good.h \
	conf/opensm.c \
	conf/opensm.h \
	conf/schema.c \
	conf/schema.h \
	conf/section_congestion.c \
	conf/section_damping.c \
	conf/section_groups.c \
	conf/section_health.c \
	conf/section_http.c \
	conf/section_keys.c \
	conf/section_mastership.c \
	conf/section_partitions.c \
	conf/section_policy.c \
	conf/section_qos.c \
	conf/section_routing.c \
	conf/section_sa.c \
	conf/sections.h \
	conf/tables_file.c \
	conf/values.c

# Elsewhere.
tests_unit_SOURCES += \
	tests/conf/files.c \
	tests/conf/import.c \
	tests/conf/reading.c \
	tests/conf/support.h
