/* From UFM's routes and spellings to commands. Unknown parameters and members are ignored, since
 * clients send many. */
#include "base/text.h"
#include "fabric/gid.h"
#include "fabric/port_tables.h"
#include "manager/api/request.h"
#include "manager/api/ufm.h"

#include <inttypes.h>

const uint32_t ufm_rates[] = { 2500,  5000,  10000,  14000,  20000,  25000,  30000,  40000,  56000,
			       60000, 80000, 100000, 112000, 120000, 168000, 200000, 300000, 0 };

/* What a route reads. */
enum part {
	FLAGS = 1,
	KIND = 2,
	BODY = 4, /* with "pkey" */
	GUIDS = 8,
	MEMBERSHIP = 16, /* and "index0" */
	IPOIB = 32,
	QOS = 64,
};

/* In a path, the first "*" is a P_Key and the second GUIDs. */
static const struct route {
	const char *method, *path, *command, *action;
	unsigned parts;
} routes[] = {
	{ "GET", "app/ufm_version", "ufm version" },
	{ "GET", "app/smconf", "ufm keys" },
	{ "GET", "resources/ports", "ufm ports", NULL, KIND },
	{ "GET", "resources/pkeys", "ufm partitions", NULL, FLAGS },
	{ "POST", "resources/pkeys", "ufm grant", "add", BODY | GUIDS | MEMBERSHIP | IPOIB | QOS },
	{ "PUT", "resources/pkeys", "ufm grant", "replace",
	  BODY | GUIDS | MEMBERSHIP | IPOIB | QOS },
	{ "POST", "resources/pkeys/add", "ufm grant", "create", BODY | IPOIB | QOS },
	{ "PUT", "resources/pkeys/qos_conf", "ufm grant", "set", BODY | QOS },
	{ "POST", "resources/pkeys/qos_conf", "ufm grant", "set", BODY | QOS },
	{ "POST", "actions/remove_guids_from_pkey", "ufm revoke", "remove", BODY | GUIDS },
	{ "GET", "resources/pkeys/*", "ufm partitions", NULL, FLAGS },
	{ "DELETE", "resources/pkeys/*", "ufm revoke", "delete" },
	{ "DELETE", "resources/pkeys/*/guids/*", "ufm revoke", "remove" },
};

struct reading {
	struct api_call *call;
	const json_t *body;
	json_t *wild; /* what the path has for each "*" */
};

#define BAD(reading, ...) api_refuse((reading)->call, HTTP_BAD_REQUEST, __VA_ARGS__)

static bool path_matches(const char *pattern, const char *path, json_t *wild)
{
	json_array_clear(wild);
	for (; *pattern; pattern++) {
		size_t length = *pattern == '*' ? strcspn(path, "/") : *pattern == *path;

		if (!length)
			return false;
		if (*pattern == '*') {
			SCRATCH char *word = xasprintf("%.*s", (int)length, path);

			json_array_append_new(wild, json_text(word));
		}
		path += length;
	}
	return !*path;
}

static bool put(struct reading *reading, const char *name, json_t *value)
{
	json_object_set_new(reading->call->arguments, name, value);
	return true;
}

static const json_t *member(const struct reading *reading, const char *name)
{
	const json_t *value = json_object_get(reading->body, name);

	return json_is_null(value) ? NULL : value;
}

static bool refuse_value(struct reading *reading, const char *name, const char *expected,
			 const json_t *value)
{
	SCRATCH char *shown = value ? json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT) : NULL;

	return shown ? BAD(reading, "\"%s\" takes %s, not %.100s", name, expected, shown)
		     : BAD(reading, "\"%s\" is missing; it takes %s", name, expected);
}

static bool read_pkey(struct reading *reading, const json_t *value)
{
	uint64_t pkey = json_integer_value(value);

	if ((json_is_string(value) && !text_to_u64(json_string_value(value), &pkey)) ||
	    pkey > UINT16_MAX || !(pkey & PKEY_DEFAULT))
		return refuse_value(reading, "pkey", "a P_Key from 0x1 to 0x7ffe", value);
	return put(reading, "pkey", json_integer((json_int_t)pkey & PKEY_DEFAULT));
}

/* With fewer digits, a GUID that was cut short would pass for another. */
static bool is_guid(const char *text, uint64_t *guid)
{
	text += strncasecmp(text, "0x", 2) ? 0 : 2;
	*guid = strtoull(text, NULL, 16);
	return strspn(text, "0123456789abcdefABCDEF") == 16 && !text[16] && *guid;
}

/* `list` is "full" or "limited". */
static bool add_guid(struct reading *reading, const json_t *value, const char *list)
{
	uint64_t guid;

	if (!json_is_string(value) || !is_guid(json_string_value(value), &guid))
		return refuse_value(reading, "guids", "port GUIDs of 16 hexadecimal digits", value);
	if (!json_object_get(reading->call->arguments, list))
		put(reading, list, json_array());
	json_array_append_new(json_object_get(reading->call->arguments, list), json_guid(guid));
	return true;
}

/* NULL if it is none. */
static const char *membership_named(const json_t *value)
{
	const char *text = json_is_string(value) ? json_string_value(value) : "";

	return !value || !strcasecmp(text, "full") ? "full"
	       : !strcasecmp(text, "limited")	   ? "limited"
						   : NULL;
}

static bool read_guids(struct reading *reading, const json_t *guids, bool has_membership)
{
	const json_t *all = has_membership ? member(reading, "membership") : NULL,
		     *each = has_membership ? member(reading, "memberships") : NULL;

	if (!json_is_array(guids))
		return refuse_value(reading, "guids", "an array of port GUIDs", guids);
	if (json_array_size(guids) > API_MAX_GUIDS)
		return api_refuse(reading->call, HTTP_TOO_LARGE, "a request has at most %d GUIDs",
				  API_MAX_GUIDS);
	if (all && each)
		return BAD(reading, "give \"membership\" or \"memberships\", not both");
	if (each && (!json_is_array(each) || json_array_size(each) != json_array_size(guids)))
		return BAD(reading, "\"memberships\" takes an array with one for each GUID");
	for (size_t i = 0; i < json_array_size(guids); i++) {
		const json_t *membership = each ? json_array_get(each, i) : all;

		if (!membership_named(membership))
			return refuse_value(reading, each ? "memberships" : "membership",
					    "\"full\" or \"limited\"", membership);
		if (!add_guid(reading, json_array_get(guids, i), membership_named(membership)))
			return false;
	}
	return true;
}

static bool read_guids_in_path(struct reading *reading, const char *text)
{
	json_auto_t *guids = json_array();

	for (const char *end; *text; text = end + !!*end) {
		end = strchrnul(text, ',');
		json_array_append_new(guids, json_stringn(text, end - text));
	}
	return read_guids(reading, guids, false);
}

static bool read_flag(struct reading *reading, const char *name, const char *argument)
{
	const json_t *value = member(reading, name);

	return !value ||
	       (json_is_boolean(value) ? put(reading, argument, json_boolean(json_is_true(value)))
				       : refuse_value(reading, name, "true or false", value));
}

static bool read_qos(struct reading *reading)
{
	const json_t *mtu = member(reading, "mtu_limit"), *sl = member(reading, "service_level"),
		     *rate = member(reading, "rate_limit");
	double kibibytes = json_number_value(mtu), level = json_number_value(sl);
	const uint32_t *known = ufm_rates;

	while (*known && *known != 1e3 * json_number_value(rate))
		known++;
	if (mtu && kibibytes != 2 && kibibytes != 4)
		return refuse_value(reading, "mtu_limit", "2 or 4, in KiB", mtu);
	if (sl && (!json_is_number(sl) || level < 0 || level > 15 || level != (int)level))
		return refuse_value(reading, "service_level", "a whole number from 0 to 15", sl);
	if (rate && !*known)
		return refuse_value(
			reading, "rate_limit",
			"2.5, 5, 10, 14, 20, 25, 30, 40, 56, 60, 80, 100, 112, 120, 168, "
			"200 or 300, in Gb/s",
			rate);
	return (!mtu || put(reading, "mtu", json_integer((json_int_t)kibibytes << 10))) &&
	       (!sl || put(reading, "sl", json_integer((json_int_t)level))) &&
	       (!rate || put(reading, "rate_mbps", json_integer(*known)));
}

static bool read_parts(struct reading *reading, const struct route *route)
{
	unsigned parts = route->parts;
	const json_t *pkey = json_array_get(reading->wild, 0),
		     *guids = json_array_get(reading->wild, 1);

	return (!pkey || read_pkey(reading, pkey)) &&
	       (!guids || read_guids_in_path(reading, json_string_value(guids))) &&
	       (!(parts & BODY) || read_pkey(reading, member(reading, "pkey"))) &&
	       (!(parts & GUIDS) ||
		read_guids(reading, member(reading, "guids"), parts & MEMBERSHIP)) &&
	       (!(parts & MEMBERSHIP) || read_flag(reading, "index0", "index0")) &&
	       (!(parts & IPOIB) || read_flag(reading, "ip_over_ib", "ipoib")) &&
	       (!(parts & QOS) || read_qos(reading));
}

static void take_route(const struct api_request *request, const json_t *query,
		       const struct route *route, struct reading *reading)
{
	struct api_call *call = reading->call;
	json_auto_t *body = route->parts & BODY ? api_read_body(request, call) : json_object();

	if (!body)
		return;
	reading->body = body;
	if (route->action)
		put(reading, "action", json_string(route->action));
	FOR_EACH_JSON (pair, query) {
		const char *name = json_string_value(json_array_get(pair, 0)),
			   *text = json_string_value(json_array_get(pair, 1));

		if (name && text && route->parts & (FLAGS | KIND) && strcmp(name, "pkey") != 0 &&
		    command_argument(call->command, name))
			command_take_argument(call->command, name, text, call->arguments);
	}
	read_parts(reading, route);
}

void ufm_translate(const struct api_request *request, const char *path, const json_t *query,
		   command_table commands, struct api_call *call)
{
	json_auto_t *wild = json_array();
	bool is_known = false;

	for (const struct route *route = routes; route < routes + ARRAY_LENGTH(routes); route++) {
		if (!path_matches(route->path, path, wild))
			continue;
		is_known = true;
		if (strcmp(route->method, request->method) != 0)
			continue;
		*call = (struct api_call){ command_find(commands, route->command), json_object(),
					   true };
		take_route(request, query, route, &(struct reading){ call, .wild = wild });
		return;
	}
	if (is_known)
		api_refuse(call, HTTP_WRONG_METHOD, "%.200s does not take %.20s", path,
			   request->method);
	else
		api_refuse(call, HTTP_NOT_FOUND, "ibfm does not serve UFM's route %.200s", path);
}
