/* What changed since tables were saved. */
#include "referee.h"

void save_tables(const char *path)
{
	FILE *f = fopen(path, "wb");

	if (!f)
		IBPANIC("cannot write %s", path);
	fwrite(&top_lid, sizeof top_lid, 1, f);
	for (struct sw *s = sws; s < sws + nsw; s++) {
		fwrite(&s->node->guid, sizeof s->node->guid, 1, f);
		fwrite(s->lft, top_lid + 1, 1, f);
	}
	fclose(f);
}

void compare_tables(const char *path)
{
	FILE *f = fopen(path, "rb");
	struct sw *old = zeroed(nsw, sizeof *old);
	int *hops = zeroed(nsw, sizeof(int)), old_top;
	char *sends = zeroed(nsw, 1);
	long blocks = 0, broken = 0, moved = 0;
	ibnd_node_t key;

	if (!f || fread(&old_top, sizeof old_top, 1, f) != 1)
		IBPANIC("cannot read %s", path);
	while (fread(&key.guid, sizeof key.guid, 1, f) == 1) {
		int s = switch_of(&key), size = (old_top > top_lid ? old_top : top_lid) + 64;
		uint8_t *lft = memset(zeroed(size, 1), 0xff, size);

		if (fread(lft, old_top + 1, 1, f) != 1)
			IBPANIC("%s is cut short", path);
		if (s < 0) {
			free(lft);
			continue;
		}
		old[s].lft = lft;
		for (int lid = 0; lid <= top_lid; lid += 64)
			blocks += !!memcmp(lft + lid, sws[s].lft + lid,
					   top_lid + 1 - lid < 64 ? top_lid + 1 - lid : 64);
	}
	fclose(f);
	for (int h = 0; h < nhost; h++)
		sends[hosts[h].sw] = 1;
	for (struct end *to = hosts; to < hosts + nhost; to++) {
		int lid = to->port->base_lid;

		memset(hops, 0xff, nsw * sizeof *hops);
		for (int s = 0; s < nsw; s++) {
			if (!sends[s])
				continue;
			if (follow(old, s, lid, to, hops) < 0) {
				broken++;
				continue;
			}
			int at = s;
			while (at >= 0 && old[at].lft[lid] == sws[at].lft[lid])
				at = out_of(at, lid)->to;
			moved += at >= 0;
		}
	}
	for (int s = 0; s < nsw; s++)
		free(old[s].lft);
	free(old);
	free(hops);
	free(sends);
	printf("blocks_changed=%ld\nroutes_broken=%ld\nintact_routes_moved=%ld\n", blocks, broken,
	       moved);
}
