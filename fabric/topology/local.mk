libibfm_a_SOURCES += \
	fabric/topology/draft.c \
	fabric/topology/draft.h \
	fabric/topology/generate.c \
	fabric/topology/load.c \
	fabric/topology/port_list.c \
	fabric/topology/port_list.h \
	fabric/topology/power_on.c \
	fabric/topology/read.c \
	fabric/topology/records.c \
	fabric/topology/records.h \
	fabric/topology/scan.h \
	fabric/topology/shapes.c \
	fabric/topology/shapes.h \
	fabric/topology/topology.h \
	fabric/topology/write.c
tests_unit_SOURCES += tests/fabric/generate.c tests/fabric/topology.c
dist_doc_DATA += docs/topology-files.md
