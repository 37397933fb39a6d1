libibfm_a_SOURCES += \
	store/database.c \
	store/database.h \
	store/export.c \
	store/export.h \
	store/places.c \
	store/places.h \
	store/records.h \
	store/store.c \
	store/store.h
