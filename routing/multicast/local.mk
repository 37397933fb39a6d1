libibfm_a_SOURCES += \
	fabric/multicast_tree.c \
	fabric/multicast_tree.h \
	routing/multicast/graph.c \
	routing/multicast/graph.h \
	routing/multicast/multicast.c \
	routing/multicast/multicast.h \
	sm/multicast_audit.c \
	sm/multicast_switch.c \
	sm/multicast_switch.h \
	sm/multicast_writer.c \
	sm/multicast_writer.h
tests_unit_SOURCES += \
	tests/multicast/trees.c
