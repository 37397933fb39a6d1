libibfm_a_SOURCES += \
	store/database.c \
	store/database.h \
	store/export.c \
	store/export.h \
	store/fields.c \
	store/history.c \
	store/history.h \
	store/merge.c \
	store/merge.h \
	store/places.c \
	store/places.h \
	store/records.c \
	store/records.h \
	store/reserve.c \
	store/reserve.h \
	store/section.c \
	store/section.h \
	store/store.c \
	store/store.h \
	store/stream.c \
	store/stream.h \
	store/versions.c \
	store/versions.h
