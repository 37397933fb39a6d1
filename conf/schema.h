/* The schema: tables that say which keys there are, where each value goes and what it means. One
 * row reads a setting, prints it, and documents it in the manual page:
 *
 *	{ "grace", &conf_duration, CONF_AT(struct mastership_policy, grace), .min = 1 * SECONDS,
 *	  .doc = "How long a silent master is waited for." },
 *
 * Rows are read in the table's order, whatever the file's, so a row can refer to those above it. A
 * key that is absent leaves the default. A number outside its row's range means "not set" and is
 * not printed: so 0 with .min = 1, or -1 with a .max, makes a setting optional. */
#pragma once

#include "base/bytes.h"
#include "conf/document.h"
#include "policy/policy.h"

enum { LONGEST_LIFETIME = 31 }; /* the n of 4.096 us * 2^n */

struct conf_reader {
	struct policy *policy; /* as far as it has been read */
	struct arena *arena; /* the policy's. Nodes and their text die after reading: copy them. */
	struct error *error;
	struct conf_files *files;
	text_list warnings;

	/* These keep the work in proportion to the file. */
	struct map groups;  /* indices, by the hash of their names */
	size_t selectors;   /* so far, with groups expanded */
	size_t comparisons; /* made in search of a near miss */
};

struct conf_writer {
	struct arena *arena; /* for the nodes */
	bool with_defaults;
	bool expands_groups; /* a group's entries stand in place of its name */
};

struct conf_field {
	const char *key;
	const struct conf_type *type;
	size_t offset, size, item_size;	    /* by CONF_AT or CONF_LIST_AT */
	uint64_t min, max;		    /* as stored; a max of 0 is whatever fits */
	const char *const *choices;	    /* for conf_choice; ends in NULL */
	const struct conf_section *section; /* for conf_struct, or a list of them */
	const struct conf_type *item; /* for conf_list; min, max and choices apply to the items */
	bool required;
	const char *doc; /* whole sentences of plain text; type, range and default are added */
};

#define CONF_AT(type, member) .offset = offsetof(type, member), .size = sizeof(((type *)0)->member)
/* For a POLICY_LIST. */
#define CONF_LIST_AT(type, member) \
	CONF_AT(type, member), .item_size = sizeof(*((type *)0)->member.items)

struct conf_section {
	const struct conf_field *fields; /* ends with a keyless one */
	/* Optional: the defaults of a list's item, which is zeroed before. */
	void (*init)(void *object);
	/* Optional: checks across the fields, once they are read. Keep node->place for
	 * later use. */
	bool (*check)(struct conf_reader *reader, const struct conf_node *node, void *object);
};

typedef bool conf_read_fn(struct conf_reader *reader, const struct conf_field *field,
			  const struct conf_node *node, void *value);
/* Returns NULL for a value that is not set. */
typedef struct conf_node *conf_write_fn(struct conf_writer *writer, const struct conf_field *field,
					const void *value);

struct conf_type {
	const char *syntax; /* for the manual page, such as "DURATION" */
	conf_read_fn
		*read; /* both NULL for a key that is dealt with before the schema is applied */
	conf_write_fn *write;
	const void *detail; /* the type's own */
};

/* Stored in an integer or enum of any size. */
extern const struct conf_type conf_flag;	     /* true or false */
extern const struct conf_type conf_number, conf_hex; /* read alike, and printed differently */
extern const struct conf_type conf_choice;	     /* the index of one of .choices */
extern const struct conf_type conf_duration;	     /* 200ms, 10s, 5min, 1h, 7d: microseconds */
extern const struct conf_type conf_lifetime; /* a duration: the nearest n of 4.096 us * 2^n */
extern const struct conf_type conf_seconds;  /* a duration: whole seconds */
extern const struct conf_type conf_percent;  /* 30%, 12.5%: hundredths of a percent */
extern const struct conf_type conf_rate; /* 100Gb/s, one that has a rate code: Mb/s; 0 is unset */
extern const struct conf_type conf_mtu;	 /* 256 to 4096: the code; 0 is unset */

extern const struct conf_type conf_text;   /* const char * */
extern const struct conf_type conf_path;   /* const char *, made absolute from the file's folder */
extern const struct conf_type conf_hosts;  /* struct host_set */
extern const struct conf_type conf_place;  /* struct named_place */
extern const struct conf_type conf_struct; /* a map, by .section */
extern const struct conf_type conf_list;   /* POLICY_LIST of .item; one item needs no brackets */
/* struct optional, read as the row's .item. */
extern const struct conf_type conf_optional;

/* Halves of those, for types that differ in the other half. The last also serves any struct that
 * starts with its text. */
conf_read_fn conf_read_struct;
conf_write_fn conf_write_hosts, conf_write_text;

/* For the types that are stored in an integer. */
static inline bool field_store(const struct conf_field *field, void *value, uint64_t number)
{
	put_sized(value, field->size, number);
	return true;
}

static inline uint64_t field_highest(const struct conf_field *field)
{
	return field->max ? field->max : UINT64_MAX >> (64 - 8 * field->size);
}

static inline bool field_allows(const struct conf_field *field, uint64_t number)
{
	return number >= field->min && number <= field_highest(field);
}

/* For types and checks of one's own. Messages get the node's place; say the remedy after a ';'. */
#define CONF_FAIL(reader, node, ...) FAIL_AT((reader)->error, (node)->place, __VA_ARGS__)
void conf_warn(struct conf_reader *reader, struct place place, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* The member, or else the map itself: where to point a message about that key. */
const struct conf_node *conf_at(const struct conf_node *map, const char *key);
/* Fails unless the node is a scalar with a value. `wanted` is such as "a port number". */
bool conf_expect_scalar(struct conf_reader *reader, const struct conf_node *node,
			const char *wanted);
bool conf_read_number(struct conf_reader *reader, const struct conf_node *node, uint64_t min,
		      uint64_t max, uint64_t *number);
bool conf_read_section(struct conf_reader *reader, const struct conf_section *section,
		       const struct conf_node *node, void *object);
/* Leaves out what equals `defaults`, unless that is NULL or the writer wants all. */
struct conf_node *conf_write_section(struct conf_writer *writer, const struct conf_section *section,
				     const void *object, const void *defaults);

/* Whether two words differ by no more than a slip of the fingers. */
bool conf_near_miss(const char *word, const char *known);
/* `did you mean "x"?` for a near miss, else `use one of: ...`. `choices` ends in NULL. */
struct place_text conf_suggest(const char *word, const char *const *choices);
