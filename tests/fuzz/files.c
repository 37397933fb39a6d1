/* Files from users. Where one names others, form feeds part the input into several. */
#include "conf/conf.h"
#include "conf/opensm.h"
#include "connections/connections.h"
#include "fabric/topology/topology.h"
#include "probe/findings.h"
#include "report/cabling.h"
#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <sys/stat.h>

/* A path that leaves the test's directory would make the result depend on the machine. */
static bool may_name_other_files(struct fuzz_input input)
{
	for (size_t i = 0; i < input.left; i++)
		if (input.at[i] == '/' && (!i || !isalnum(input.at[i - 1])))
			return true;
	return memmem(input.at, input.left, "\\x", 2) || memmem(input.at, input.left, "\\u", 2) ||
	       memchr(input.at, '\0', input.left);
}

static const char *write_next_file(struct fuzz_input *input, const char *name)
{
	struct fuzz_input part = fuzz_until(input, '\f');
	const char *path = test_binary_file(name, part.at, part.left);

	chmod(path, S_IRUSR | S_IWUSR);
	return path;
}

static void require_dump_reads_back(const struct fabric *fabric)
{
	char *dump = NULL;
	size_t length;
	FILE *out = open_memstream(&dump, &length);
	struct error error;

	topology_write(fabric, out);
	fclose(out);

	struct fabric *again = topology_read_text(dump, "dump", &error);
	REQUIRE(again, "%s in\n%s", error.text, dump);
	REQUIRE(again->nodes.count == fabric->nodes.count &&
			fabric_count_hosts(again) == fabric_count_hosts(fabric),
		"another fabric came back from\n%s", dump);
	fabric_destroy(again);
	free(dump);
}

void fuzz_topology(struct fuzz_input input)
{
	const char *path = test_binary_file("fabric.topo", input.at, input.left);
	struct cabling_plan cabling = { 0 };
	struct error error;
	struct fabric *fabric = topology_read_file(path, &error);

	if (fabric && fabric->manager_port != NO_INDEX)
		require_dump_reads_back(fabric);
	if (!fabric)
		fabric = topology_generate("ring 3 1", &error);
	if (cabling_plan_load(&cabling, path, &error))
		json_decref(cabling_compare(fabric, &cabling));
	cabling_plan_free(&cabling);
	fabric_destroy(fabric);
}

static void plan_with(struct policy *policy)
{
	struct error error;
	struct plan_input input = { .fabric = topology_generate("fattree2 4", &error),
				    .policy = policy_retain(policy) };

	plan_destroy(plan_compute(&input, &error));
	plan_input_free(&input);
}

void fuzz_yaml(struct fuzz_input input)
{
	struct error error;

	if (may_name_other_files(input))
		return;

	const char *path = write_next_file(&input, "ibfm.yaml");
	write_next_file(&input, "second");
	write_next_file(&input, "third");

	struct policy *policy = conf_load(path, &error);
	if (!policy)
		return;

	char *printed = conf_print(policy, false);
	struct policy *again = conf_load_text(printed, &error);
	REQUIRE(again, "%s in\n%s", error.text, printed);
	json_decref(conf_print_json(policy, true));
	plan_with(policy);
	policy_release(again);
	policy_release(policy);
	free(printed);
}

void fuzz_opensm(struct fuzz_input input)
{
	struct import_request request = { 0 };
	struct error error;

	if (may_name_other_files(input))
		return;
	request.conf = write_next_file(&input, "opensm.conf");
	request.partitions = write_next_file(&input, "partitions.conf");
	request.qos_policy = write_next_file(&input, "qos-policy.conf");
	write_next_file(&input, "guid2lid");
	write_next_file(&input, "guid2mkey");
	write_next_file(&input, "other");
	json_decref(import_from_opensm(&request, &error));
}

/* A link type in two bytes, then frames, each after its length in two bytes. The file around them
 * is libpcap's to parse. */
void fuzz_captures(struct fuzz_input input)
{
	struct connections connections = { 0 };
	int link_type = fuzz_byte(&input) << 8;

	link_type |= fuzz_byte(&input);
	while (input.left && connections_reads_link(link_type)) {
		size_t length = fuzz_byte(&input) << 8;
		struct fuzz_input frame = fuzz_bytes(&input, length | fuzz_byte(&input));
		uint8_t *exact = xmemdup(frame.at, frame.left);

		connections_add_frame(&connections, link_type, exact, frame.left);
		free(exact);
	}
	VEC_FOREACH (connection, &connections.list)
		json_decref(connection_to_json(connection));
	connections_free(&connections);
}

/* The devices of a probe's archive. */
void fuzz_recording(struct fuzz_input input)
{
	SCRATCH char *text = xcalloc(input.left + 1, 1);
	recording kinds = { 0 };

	if (input.left)
		memcpy(text, input.at, input.left);
	if (recording_read(&kinds, text, &(struct error){ "" })) {
		struct rig *rig = fuzz_rig("version: 1");

		VEC_FOREACH (kind, &kinds) {
			json_decref(probe_assumptions(kind));
			json_decref(probe_open_questions(kind));
		}
		sim_take_recording(rig->sim, &kinds);
		rig_run(rig, 2 * SECONDS);
		fuzz_finish(rig);
	}
	recording_free(&kinds);
}
