#include "sim/umad/load.h"

#include "fabric/topology/topology.h"

struct sim *sim_load(const char *path, const char *profiles_path, struct clock *clock,
		     uint64_t seed, struct error *error)
{
	SCRATCH char *devices = NULL;
	struct fabric *fabric =
		topology_read_with_devices(path, profiles_path ? NULL : &devices, error);
	recording kinds = { 0 };
	struct sim *sim = NULL;

	if (!fabric)
		return NULL;
	if (profiles_path) {
		struct fabric *probed = topology_read_with_devices(profiles_path, &devices, error);

		if (probed && !devices)
			error_set(error, "%s is not an archive from `ibfm probe`", profiles_path);
		fabric_destroy(probed);
	}
	if (devices && !recording_read(&kinds, devices, error)) {
		error_set(error, "%s: " DEVICES_IN_PROBE ": %s",
			  profiles_path ? profiles_path : path, error->text);
	} else if (devices || !profiles_path) {
		sim = sim_create(fabric, clock, seed);
		sim_take_recording(sim, &kinds);
	}
	recording_free(&kinds);
	fabric_destroy(fabric);
	return sim;
}
