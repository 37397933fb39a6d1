libibfm_a_SOURCES += \
	fabric/fabric.c \
	fabric/fabric.h \
	fabric/m_key.c \
	fabric/m_key.h \
	fabric/names.c \
	fabric/names.h \
	fabric/port_tables.c \
	fabric/port_tables.h \
	fabric/subnet.c \
	fabric/subnet.h \
	fabric/tables.c \
	fabric/tables.h

tests_unit_SOURCES += \
	tests/fabric/model.c
