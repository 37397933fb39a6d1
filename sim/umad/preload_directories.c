/* Listing the directories of the simulated sysfs. */
#include "sim/umad/preload.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

_Static_assert(sizeof(struct dirent) == sizeof(struct dirent64), "needs a 64-bit system");

enum { MAX_LISTINGS = 256 };

struct listing {
	atomic_bool open;
	char *names, *next;
	struct dirent entry;
};

typedef int filter_fn(const struct dirent *entry);
typedef int order_fn(const struct dirent **a, const struct dirent **b);

/* A DIR is one of ours if it points in here. */
static struct listing listings[MAX_LISTINGS];

static struct listing *find_listing(DIR *directory)
{
	return (uintptr_t)directory - (uintptr_t)listings < sizeof(listings)
		       ? (struct listing *)directory
		       : NULL;
}

INTERPOSED DIR *opendir(const char *path)
{
	struct reply reply;

	if (!sysfs_path(path))
		return REAL(opendir)(path);

	int result = sysfs_fetch(sysfs_path(path), &reply);
	for (size_t i = 0; result == SYSFS_DIRECTORY && i < MAX_LISTINGS; i++)
		if (!atomic_exchange(&listings[i].open, true)) {
			listings[i].names = listings[i].next = reply.bytes;
			return (DIR *)&listings[i];
		}
	free(reply.bytes);
	errno = result < 0 ? -result : result == SYSFS_DIRECTORY ? EMFILE : ENOTDIR;
	return NULL;
}

INTERPOSED struct dirent *readdir(DIR *directory)
{
	struct listing *listing = find_listing(directory);

	if (!listing)
		return REAL(readdir)(directory);
	if (!listing->next || !*listing->next)
		return NULL;
	listing->entry = (struct dirent){ .d_ino = 1, .d_reclen = sizeof(struct dirent) };
	snprintf(listing->entry.d_name, sizeof(listing->entry.d_name), "%s",
		 strsep(&listing->next, "\n"));
	return &listing->entry;
}

INTERPOSED int closedir(DIR *directory)
{
	struct listing *listing = find_listing(directory);

	if (!listing)
		return REAL(closedir)(directory);
	free(listing->names);
	listing->open = false;
	return 0;
}

static int compare_entries(const void *a, const void *b, void *order)
{
	return ((order_fn *)order)((const struct dirent **)a, (const struct dirent **)b);
}

/* Returns how many entries it put in `entries`, or -1 having freed them. */
static int collect(DIR *directory, struct dirent **entries, filter_fn *filter)
{
	int count = 0;

	for (struct dirent *entry; (entry = readdir(directory));) {
		if (filter && !filter(entry))
			continue;
		entries[count] = malloc(sizeof(*entry));
		if (!entries[count]) {
			while (count)
				free(entries[--count]);
			return -1;
		}
		*entries[count++] = *entry;
	}
	return count;
}

INTERPOSED int scandir(const char *path, struct dirent ***found, filter_fn *filter, order_fn *order)
{
	if (!sysfs_path(path))
		return REAL(scandir)(path, found, filter, order);

	DIR *directory = opendir(path);
	if (!directory)
		return -1;

	/* There are fewer names than bytes. */
	size_t most = strlen(((struct listing *)directory)->names) + 1;
	struct dirent **entries = calloc(most, sizeof(*entries));
	int count = entries ? collect(directory, entries, filter) : -1;

	closedir(directory);
	if (count < 0) {
		free(entries);
		return libc_result(-ENOMEM);
	}
	if (order)
		qsort_r(entries, count, sizeof(*entries), compare_entries, order);
	*found = entries;
	return count;
}

INTERPOSED struct dirent64 *readdir64(DIR *directory)
{
	return (struct dirent64 *)readdir(directory);
}

INTERPOSED int scandir64(const char *path, struct dirent64 ***found,
			 int (*filter)(const struct dirent64 *),
			 int (*order)(const struct dirent64 **, const struct dirent64 **))
{
	return scandir(path, (struct dirent ***)found, (filter_fn *)filter, (order_fn *)order);
}
