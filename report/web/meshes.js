// Places the switches of a fabric that is no tree: a lattice as its planes side by side, groups as
// small rings on a large one, and anything else without tiers as one ring.
"use strict";

const LARGEST_MESH_TILE = 84;
const LARGEST_SINGLE_PLANE = 100;

/**
 * @param {number} x
 * @param {number} y
 * @param {number} size
 * @returns {Box}
 */
function squareAt(x, y, size) {
	return { x: x - size / 2, y: y - size / 2, width: size, height: size };
}

/**
 * From the edge of one box to that of another, bent by way of a point.
 * @param {Box} a
 * @param {Box} b
 * @param {number} x
 * @param {number} y
 * @returns {Curve}
 */
function curveBy(a, b, x, y) {
	const [[x1, y1], [x2, y2]] = [a, b].map(box => {
		const [left, top] = centreOf(box), share = Math.min(box.width / 2 / Math.abs(x - left), box.height / 2 / Math.abs(y - top), 1);

		return [left + share * (x - left), top + share * (y - top)];
	});

	return [x1, y1, (x1 + 2 * x) / 3, (y1 + 2 * y) / 3, (x2 + 2 * x) / 3, (y2 + 2 * y) / 3, x2, y2];
}

/**
 * Several axes as one. It goes back and forth, so that neighbours on it have a cable between them.
 * @param {Axis[]} axes
 * @param {number} count of switches
 * @returns {Axis}
 */
function folded(axes, count) {
	return axes.reduce((inner, outer) => ({
		size: inner.size * outer.size,
		places: inner.places.map((place, i) => outer.places[i] * inner.size + (outer.places[i] % 2 ? inner.size - 1 - place : place)),
	}), { size: 1, places: new Array(count).fill(0) });
}

/**
 * Columns, rows and planes, of about equal numbers.
 * @param {Axis[]} axes
 * @param {number} count of switches
 */
function threeAxes(axes, count) {
	const parts = axes.length === 3 || (axes.length > 3 && count > LARGEST_SINGLE_PLANE / 2) ? 3 : 2, rest = [...axes];

	return [parts, parts - 1, parts - 2].map(left => {
		const share = folded(rest, count).size ** (1 / left), taken = rest.splice(0, 1);

		while (rest.length >= left && left && (left === 1 || folded([...taken, rest[0]], count).size < share * 1.2))
			taken.push(...rest.splice(0, 1));
		return folded(taken, count);
	});
}

/**
 * @param {Layout} layout
 * @param {FabricNode[]} nodes
 * @param {Axis[]} axes
 */
function placeLattice(layout, nodes, axes) {
	const GAP = 1.3, [across, down, planes] = threeAxes(axes, nodes.length), prefix = sharedPrefix(nodes);
	const pitchWith = (/** @type {number} */ count) => Math.min((layout.width - MARGIN) / count / (across.size + GAP),
		(layout.height - 3 * MARGIN) / Math.ceil(planes.size / count) / (down.size + GAP), LARGEST_MESH_TILE * 1.6);
	const columns = Array.from({ length: planes.size }, (_, i) => i + 1).reduce((best, tried) => pitchWith(tried) > pitchWith(best) ? tried : best);
	const pitch = pitchWith(columns), width = (across.size + GAP) * pitch, height = (down.size + GAP) * pitch;
	const left = (layout.width - columns * width + GAP * pitch) / 2;
	const top = (layout.height - Math.ceil(planes.size / columns) * height + GAP * pitch) / 2 + MARGIN;

	// Planes go back and forth too.
	for (let plane = 0; plane < planes.size; plane++) {
		const row = Math.floor(plane / columns), column = row % 2 ? columns - 1 - plane % columns : plane % columns;

		layout.grids.push({ x: left + column * width, y: top + row * height, width: across.size * pitch, height: down.size * pitch });
	}
	nodes.forEach((node, i) => {
		const grid = layout.grids[planes.places[i]];

		placeTile(layout, node, squareAt(grid.x + (across.places[i] + 0.5) * pitch, grid.y + (down.places[i] + 0.5) * pitch, pitch * 0.62), prefix, grid);
	});
	for (const [grid, tiles] of planes.size > 1 ? groupBy(layout.tiles.values(), tile => tile.bundle) : [])
		layout.captions.push({ x: grid.x, y: grid.y - 10, text: `${tiles[0].label} \u2026 ${tiles[tiles.length - 1].label}`.slice(0, grid.width / 7) });
	layout.kind = "lattice";
	layout.captions.push({
		x: MARGIN, y: MARGIN,
		text: captionText(`${[across, down, planes].map(axis => axis.size).filter(size => size > 1).join(" \u00d7 ")} switches`, nodes, prefix),
	});
	// A cable that passes other switches bends around them.
	layout.curve = (a, b) => {
		const [[x1, y1], [x2, y2]] = [centreOf(a), centreOf(b)].sort((p, q) => p[0] - q[0] || p[1] - q[1]), length = Math.hypot(x2 - x1, y2 - y1);
		const isNear = length < 1.1 * (a.width > pitch ? Math.max(width, height) : pitch), bend = isNear ? 0 : 0.9 * pitch / length;

		return curveBy(a, b, (x1 + x2) / 2 + (y2 - y1) * bend, (y1 + y2) / 2 - (x2 - x1) * bend);
	};
}

/**
 * Points at equal distances on an ellipse, clockwise from its top.
 * @param {number} count
 * @param {number} across its half axes
 * @param {number} down
 */
function roundEllipse(count, across, down) {
	const fine = Array.from({ length: 32 * count + 1 }, (_, i) => Math.PI * i / 16 / count)
		.map(angle => [across * Math.sin(angle), -down * Math.cos(angle)]);
	let length = 0;
	const lengths = fine.map(([x, y], i) => (length += i && Math.hypot(x - fine[i - 1][0], y - fine[i - 1][1])));

	return { pitch: length / count, points: fine.filter((_, i) => !i || Math.floor(lengths[i] * count / length) > Math.floor(lengths[i - 1] * count / length)) };
}

/**
 * @param {Layout} layout
 * @param {FabricNode[][]} groups
 * @param {string} title
 */
function placeRings(layout, groups, title) {
	const [middleX, middleY] = [layout.width / 2, layout.height / 2 + MARGIN / 2], nodes = groups.flat(), prefix = sharedPrefix(nodes);
	const room = Math.min(roundEllipse(groups.length, middleX, middleY).pitch * 0.42, layout.height / 6) + 2 * MARGIN;
	const { pitch, points } = roundEllipse(groups.length, middleX - room - 2 * MARGIN, middleY - room), radius = Math.min(pitch * 0.47, room - MARGIN);

	groups.forEach((group, g) => {
		const x = middleX + points[g][0], y = middleY + points[g][1], outward = (radius + 12) / Math.hypot(points[g][0], points[g][1]);
		const size = Math.min(group.length > 1 ? 4.2 * radius / (group.length + 3) : 1.4 * radius, LARGEST_MESH_TILE);
		const reach = group.length > 1 ? radius - size * 0.7 : 0, name = sharedPrefix(group, 2);

		group.forEach((node, i) => placeTile(layout, node, squareAt(x + reach * Math.sin(2 * Math.PI * i / group.length),
			y - reach * Math.cos(2 * Math.PI * i / group.length), size), name || prefix));
		if (group.length > 1)
			layout.grids.push(squareAt(x, y, 2 * radius));
		if (name && pitch > 30)
			layout.captions.push({ x: x + points[g][0] * outward * 1.3, y: y + points[g][1] * outward, text: name.slice(prefix.length, -1), anchor: "middle" });
	});
	layout.kind = "rings";
	layout.captions.push({ x: MARGIN, y: MARGIN, text: captionText(title, nodes, prefix) });
	layout.curve = (a, b) => {
		const [x1, y1] = centreOf(a), [x2, y2] = centreOf(b), length = Math.hypot(x2 - x1, y2 - y1);
		const pull = length < pitch * 1.05 ? 0 : Math.min(length / layout.height, 0.45);

		return curveBy(a, b, (x1 + x2) / 2 * (1 - pull) + middleX * pull, (y1 + y2) / 2 * (1 - pull) + middleY * pull);
	};
}

/**
 * @param {Layout} layout
 * @param {FabricNode[]} nodes
 * @returns {boolean} false if tiers would show them better
 */
function placeMesh(layout, nodes) {
	const graph = graphOf(nodes), axes = findLattice(graph), groups = axes ? undefined : findGroups(graph);

	if (axes)
		placeLattice(layout, nodes, axes);
	else if (groups)
		placeRings(layout, groups.map(group => group.map(i => nodes[i])), `${groups.length} groups of switches`);
	else if (nodes.every(node => !node.tier))
		placeRings(layout, walk(new Map(graph.entries())).map(i => [nodes[i]]), "Switches");
	return layout.tiles.size > 0;
}
