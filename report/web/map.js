/* global farEnd, toneOf, worse, TONES */
/* exported drawFabric, drawSelection, drawRoute, enablePanning */
// Draws the map as SVG. Thousands of hosts and cables share a few paths, which keeps it quick.
"use strict";

const FINE = { severity: 0, load: 0 };
const SMALLEST_LEGIBLE = 6;
const MOST_CALLOUTS = 12;

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} [text]
 */
function shape(parent, tag, attributes, text) {
	const added = document.createElementNS("http://www.w3.org/2000/svg", tag);

	for (const [name, value] of Object.entries(attributes))
		added.setAttribute(name, String(value));
	if (text)
		added.textContent = text;
	return parent.appendChild(added);
}

/**
 * @param {Element} parent
 * @param {Box} box
 * @param {string} className
 * @param {number} [grow]
 */
function rectangle(parent, box, className, grow = 0) {
	return shape(parent, "rect", {
		x: box.x - grow, y: box.y - grow, width: box.width + 2 * grow, height: box.height + 2 * grow,
		rx: Math.min(box.width / 7, 5), class: className,
	});
}

/**
 * @param {Layout} layout
 * @param {Box} a
 * @param {Box} b
 * @returns {string}
 */
function curve(layout, a, b) {
	const [upper, lower] = a.y <= b.y ? [a, b] : [b, a];
	const x1 = upper.x + upper.width / 2, x2 = lower.x + lower.width / 2;
	const y1 = upper.y + upper.height, y2 = lower.y;

	if (layout.centre) {
		const [from, to] = [upper, lower].map(box => box.y + box.height / 2);
		const [x, y] = layout.centre, pull = Math.min(Math.hypot(x2 - x1, to - from) / y, 0.7);

		return `M${x1},${from}Q${(x1 + x2) / 2 * (1 - pull) + x * pull},${(from + to) / 2 * (1 - pull) + y * pull} ${x2},${to}`;
	}
	if (y2 < y1) // within a row
		return `M${x1},${upper.y}Q${(x1 + x2) / 2},${upper.y - 30 - Math.abs(x2 - x1) / 8} ${x2},${y2}`;
	return `M${x1},${y1}C${x1},${y1 * 0.7 + y2 * 0.3} ${x2},${y1 * 0.3 + y2 * 0.7} ${x2},${y2}`;
}

/**
 * One path for each colour, the most alarming on top.
 * @param {Element} parent
 * @param {string} className
 * @param {[string, string][]} pieces tone and path data
 */
function drawMerged(parent, className, pieces) {
	const order = ["good", "load0", "load1", "load2", "load3", "load4", "warning", "error"];

	for (const tone of order) {
		const data = pieces.filter(piece => piece[0] === tone).map(piece => piece[1]);

		if (data.length)
			shape(parent, "path", { d: data.join(""), class: `${className} ${tone}` });
	}
}

/**
 * Cables between the same two boxes become one line. Those in trouble are drawn on their own.
 * @param {Element} below
 * @param {Element} above
 * @param {Fabric} fabric
 * @param {Layout} layout
 * @param {Mode} mode
 */
function drawCables(below, above, fabric, layout, mode) {
	/** @type {Map<string, Condition & {count: number}>} */
	const lines = new Map();
	/** @type {[string, string][]} */
	const troubled = [];

	for (const cable of fabric.cables) {
		const [a, b] = cable.ends.map(end => layout.tiles.get(end.node));

		if (a && b && mode === "health" && cable.severity) {
			troubled.push([toneOf(cable, mode), curve(layout, a, b)]);
		} else if (a && b && a.bundle !== b.bundle) {
			const data = curve(layout, a.bundle, b.bundle);
			const line = lines.get(data) || { ...FINE, count: 0 };

			lines.set(data, { ...worse(line, cable), count: line.count + 1 });
		}
	}
	const opacity = (/** @type {number} */ count) => Math.max(Math.min(5 / Math.sqrt(count), 0.8), 0.1);
	const group = shape(below, "g", {});
	const total = [...lines.values()].reduce((sum, line) => sum + line.count, 0);

	// The greater a line's share of all cables, the more it shows.
	for (const [d, line] of [...lines].sort((a, b) => a[1].load - b[1].load))
		shape(group, "path", {
			d, class: `cable ${toneOf(line, mode)}`, opacity: opacity(total / line.count),
			"stroke-width": Math.min(1 + Math.sqrt(line.count - 1) / 3, 8),
		});
	drawMerged(shape(above, "g", { opacity: Math.min(2 * opacity(troubled.length), 1) }), "cable", troubled);
}

/**
 * Squares that fill the box.
 * @param {Cable[]} cables
 * @param {Box} box
 * @param {Mode} mode
 * @returns {[string, string][]}
 */
function hostSquares(cables, box, mode) {
	let columns = 1;
	const pitchWith = (/** @type {number} */ count) =>
		Math.min(box.width / count, box.height / Math.ceil(cables.length / count), 16);

	for (let tried = 2; tried <= cables.length; tried++)
		if (pitchWith(tried) >= pitchWith(columns))
			columns = tried;

	const pitch = pitchWith(columns), size = (pitch * 0.74).toFixed(2);
	const x = box.x + (box.width - columns * pitch + pitch * 0.26) / 2;
	const y = box.y + (box.height - Math.ceil(cables.length / columns) * pitch + pitch * 0.26) / 2;

	return cables.map((cable, i) => [toneOf(cable, mode),
		`M${(x + i % columns * pitch).toFixed(2)},${(y + Math.floor(i / columns) * pitch).toFixed(2)}h${size}v${size}h-${size}z`]);
}

/**
 * @param {Element} parent
 * @param {Tile} tile
 * @param {Box} box where in the tile it may go
 */
function drawLabel(parent, tile, box) {
	const upright = box.height > box.width * 1.5 && tile.label.length * 8 > box.width;
	const length = tile.angle === undefined ? Math.max(box.width, upright ? box.height : 0) * 0.92 : 90;
	const room = tile.angle === undefined ? Math.min(box.width, box.height) * 0.75 : tile.width;
	const label = tile.label.length > 26 ? `\u2026${tile.label.slice(-25)}` : tile.label;
	const size = Math.min(length / (0.62 * label.length), room, 14);
	const degrees = tile.angle === undefined ? (upright ? -90 : 0) : tile.angle * 180 / Math.PI;
	const flipped = tile.angle !== undefined && Math.cos(tile.angle) < 0;
	const middle = tile.angle === undefined ? box : tile;

	shape(parent, "text", {
		transform: `translate(${middle.x + middle.width / 2},${middle.y + middle.height / 2}) rotate(${degrees + (flipped ? 180 : 0)})`,
		x: tile.angle === undefined ? 0 : (flipped ? -1 : 1) * (tile.width * 0.72 + 4),
		"text-anchor": tile.angle === undefined ? "middle" : flipped ? "end" : "start",
		"font-size": size,
		class: size < SMALLEST_LEGIBLE ? "tiny" : "",
	}, label);
}

/**
 * @param {Element} parent
 * @param {Tile} tile
 * @param {Mode} mode
 * @returns {[string, string][]} its hosts
 */
function drawTile(parent, tile, mode) {
	const node = tile.node;
	const hosts = node.cables.filter(cable => farEnd(cable, node).node.tier < 0)
		.sort((a, b) => a.ends[1].port - b.ends[1].port);
	const load = node.cables.reduce((sum, cable) => sum + cable.load, 0) / (node.cables.length || 1);
	const drawn = rectangle(parent, tile, `tile ${toneOf({ ...node.cables.reduce(worse, node), load }, mode)}`);
	const upright = tile.height > tile.width * 1.5 && tile.bundle.width === tile.width;
	const named = tile.angle !== undefined ? 0 : !hosts.length ? 1 : upright ? 0.6 : node.tier ? 0.5 : 0.3;
	const pad = Math.min(tile.width, tile.height) * 0.08;

	drawn.setAttribute("data-guid", node.guid);
	shape(drawn, "title", {}, hosts.length ? `${node.name}: ${hosts.length} hosts` : node.name);
	drawLabel(parent, tile, { ...tile, height: tile.height * named });
	return hostSquares(hosts, {
		x: tile.x + pad, y: tile.y + tile.height * named + (named ? 0 : pad),
		width: tile.width - 2 * pad, height: tile.height * (1 - named) - (named ? pad : 2 * pad),
	}, mode);
}

/**
 * Names the worst of the switches that are too small to show their own names.
 * @param {Element} parent
 * @param {Layout} layout
 */
function drawCallouts(parent, layout) {
	const severityOf = (/** @type {Tile} */ tile) => tile.node.cables.reduce(worse, tile.node).severity;
	const worst = [...layout.tiles.values()].filter(tile => tile.bundle.width > tile.width && severityOf(tile))
		.sort((a, b) => severityOf(b) - severityOf(a)).slice(0, MOST_CALLOUTS);
	const middle = Math.max(...layout.grids.map(grid => grid.x + grid.width)) / 2;

	for (const tile of worst)
		shape(parent, "text", {
			x: tile.x < middle ? tile.x + tile.width + 5 : tile.x - 5, y: tile.y + tile.height / 2,
			"text-anchor": tile.x < middle ? "start" : "end", class: `callout ${TONES[severityOf(tile)]}`,
		}, tile.label);
}

/**
 * @param {Element} parent
 * @param {Fabric} fabric
 * @param {Layout} layout
 * @param {Mode} mode
 */
function drawFabric(parent, fabric, layout, mode) {
	parent.replaceChildren();

	const [below, tiles, above] = [0, 1, 2].map(() => shape(parent, "g", {}));
	drawCables(below, layout.grids.length ? above : below, fabric, layout, mode);
	for (const grid of layout.grids)
		rectangle(tiles, grid, "group");
	drawMerged(tiles, "hosts", [...layout.tiles.values()].flatMap(tile => drawTile(tiles, tile, mode)));
	if (layout.grids.length)
		drawCallouts(above, layout);
	for (const caption of layout.captions)
		shape(above, "text", { x: 18, y: caption.y, class: "caption" }, caption.text);
}

/**
 * Marks a switch with its cables, or the switches of a host.
 * @param {Element} parent
 * @param {Layout} layout
 * @param {FabricNode} node
 */
function drawSelection(parent, layout, node) {
	const own = layout.tiles.get(node);

	for (const cable of node.cables) {
		const far = layout.tiles.get(farEnd(cable, node).node);

		if (own && far)
			shape(parent, "path", { d: curve(layout, own, far) });
		else if (far)
			rectangle(parent, far, "", 2);
	}
	if (own)
		rectangle(parent, own, "", 2);
}

/**
 * @param {Element} parent
 * @param {Layout} layout
 * @param {(FabricNode | undefined)[]} nodes in the order that they are passed
 */
function drawRoute(parent, layout, nodes) {
	const tiles = nodes.flatMap(node => (node && layout.tiles.get(node)) || []);

	tiles.forEach((tile, i) => {
		rectangle(parent, tile, "", 2);
		if (i)
			shape(parent, "path", { d: curve(layout, tiles[i - 1], tile), class: "route" });
	});
}

/**
 * @param {HTMLElement} map
 * @param {Element} scene
 * @returns {() => void} what shows the whole again
 */
function enablePanning(map, scene) {
	const DETAIL_ZOOM = 2.2, MOST_ZOOM = 24;
	let x = 0, y = 0, zoom = 1;
	const show = () => {
		scene.setAttribute("transform", `translate(${x},${y}) scale(${zoom})`);
		map.classList.toggle("far", zoom < DETAIL_ZOOM);
	};

	map.addEventListener("wheel", event => {
		const frame = map.getBoundingClientRect();
		const factor = Math.min(Math.max(zoom * Math.exp(-event.deltaY / 400), 1), MOST_ZOOM) / zoom;

		event.preventDefault();
		x += (event.clientX - frame.left - x) * (1 - factor);
		y += (event.clientY - frame.top - y) * (1 - factor);
		zoom *= factor;
		show();
	}, { passive: false });
	map.addEventListener("pointermove", event => {
		if (event.buttons) {
			x += event.movementX;
			y += event.movementY;
			show();
		}
	});
	show();
	return () => {
		[x, y, zoom] = [0, 0, 1];
		show();
	};
}
