libibfm_a_SOURCES += \
	store/database.c \
	store/database.h \
	store/export.c \
	store/export.h \
	store/fields.c \
	store/history.c \
	store/history.h \
	store/places.c \
	store/places.h \
	store/records.c \
	store/records.h \
	store/section.c \
	store/section.h \
	store/store.c \
	store/store.h
