/* Fabrics from topology files and from recipes, and back to files.
 * See docs/reference/simulator.md.
 *
 * What comes out is a fabric as it runs: cabled ports are Active at the rate that the file gives,
 * with its LIDs, and have the abilities of a current device. Nodes are in the file's order.
 * manager_port is the port that the dump was taken from, or else the first host's. */
#pragma once

#include "base/error.h"
#include "fabric/fabric.h"

#include <stdio.h>

enum { TOPOLOGY_MAX_NODES = 100000, TOPOLOGY_MAX_BYTES = 256 << 20 };

#define TOPOLOGY_IN_ARCHIVE "ibfm-support/fabric.topo"
#define PROBE_DIRECTORY "ibfm-probe/"
#define TOPOLOGY_IN_PROBE PROBE_DIRECTORY "fabric.topo"
#define DEVICES_IN_PROBE PROBE_DIRECTORY "devices.json"

/* Each of these four returns a fabric for the caller to destroy, or NULL and why. */

/* Reads the output of ibnetdiscover (plain, -g, -f or -p) or ibdiagnet, or a file for ibsim.
 * It may be compressed with gzip, or be in an archive of ours. The path "-" is standard input. */
struct fabric *topology_read_file(const char *path, struct error *error);
/* The same. From a probe's archive, *devices gets the text of its recording, for the caller to
 * free; otherwise NULL. `devices` may be NULL. */
struct fabric *topology_read_with_devices(const char *path, char **devices, struct error *error);
/* `name` stands for the file in messages. */
struct fabric *topology_read_text(const char *text, const char *name, struct error *error);
/* From a recipe such as "fattree3 12 --cut 0.02 --shuffle --seed 3". Node 0 is "h0 mlx5_0". */
struct fabric *topology_generate(const char *recipe, struct error *error);

/* The shapes and options of recipes, as lines for a usage message. */
extern const char topology_recipe_help[];

/* Writes as ibnetdiscover does, with the nodes in the fabric's order. */
void topology_write(const struct fabric *fabric, FILE *out);

/* The first cabled port of a node that runs jobs; failing that, the first end port of any node. */
uint32_t topology_first_host(const struct fabric *fabric);

/* A whole text file for the caller to free, without its byte order mark; or NULL and why. */
char *topology_load_text(const char *path, struct error *error);

struct topology_files {
	char *text, *devices; /* the latter only from a probe's archive */
	bool from_archive;
};

/* The same, with what lies beside it. After a failure there is nothing to free. */
bool topology_load(const char *path, struct topology_files *files, struct error *error);
