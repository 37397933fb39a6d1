// The fabric as the page knows it: the daemon's map, with its problems put in their places.
"use strict";

/**
 * @typedef {object} FabricNode
 * @property {number} index in the order of names
 * @property {string} guid
 * @property {string} name
 * @property {string} fullName a switch's description
 * @property {string} type
 * @property {number} tier 0 for a leaf, -1 for what is no switch
 * @property {number} group a switch's pod or plane; an adapter's host, or -1
 * @property {number} lid
 * @property {number} missingSince in milliseconds, or 0
 * @property {boolean} unresponsive
 * @property {string} model
 * @property {string} firmware
 * @property {End[]} ends its own, by port
 * @property {Problem[]} problems
 * @property {number} severity indexes SEVERITIES
 *
 * @typedef {"load" | "wait" | "errors"} Measure
 * @typedef {"health" | Measure} Mode
 * @typedef {Record<Measure, ?number> & {node: FabricNode, port: number, label: string, cable: Cable, far: End}} End
 * @typedef {{ends: End[], rate: string, state: string, severity: number, troubles: string[], missingSince: number}} Cable
 * @typedef {{nodes: FabricNode[], switches: FabricNode[], cables: Cable[], byGuid: Map<string, FabricNode>, isTree: boolean}} Fabric
 * @typedef {{nodes: any[][], cables: any[][], troubles: string[], is_tree: boolean, population: Record<string, number>,
 *   title?: string}} MapData as report/map.c writes it
 */

const SEVERITIES = ["good", "warning", "error"];
const SET_ASIDE = ["drained", "damped", "avoided"];
/** Where each of a measure's five colours begins. */
const STEPS = { load: [0, 0.05, 0.25, 0.5, 0.8], wait: [0, 0.01, 0.05, 0.2, 0.5], errors: [0, 1, 10, 100, 1000] };

/**
 * @param {any[]} row
 * @param {number} index
 * @returns {FabricNode}
 */
function readNode([guid, name, fullName, type, tier, group, lid, since, unresponsive, model, firmware], index) {
	return {
		index, guid, name, fullName, type, tier, group, lid, unresponsive, model, firmware,
		missingSince: 1000 * since, ends: [], problems: [], severity: Number(unresponsive || since > 0),
	};
}

/**
 * @param {any[]} row
 * @param {FabricNode[]} nodes
 * @param {string[]} kinds of trouble, by bit
 */
function readCable(row, nodes, kinds) {
	const [rate, state, severity, troubles, since] = row.slice(4);
	const share = (/** @type {?number} */ thousandths) => thousandths === null ? null : thousandths / 1000;
	/** @type {Cable} */
	const cable = {
		ends: [], rate, state, severity: since ? 1 : severity, missingSince: 1000 * since,
		troubles: kinds.filter((_, bit) => (troubles >> bit) & 1),
	};

	for (const side of [0, 1]) {
		const end = /** @type {End} */ ({
			node: nodes[row[2 * side]], port: row[2 * side + 1], label: row[15 + side] || "", cable, far: cable.ends[0],
			load: share(row[9 + 3 * side]), wait: share(row[10 + 3 * side]), errors: row[11 + 3 * side],
		});

		cable.ends.push(end);
		end.node.ends.push(end);
	}
	cable.ends[0].far = cable.ends[1];
	return cable;
}

/**
 * @param {Fabric} fabric
 * @param {string | undefined} guid
 * @param {number | undefined} port
 */
function endAt(fabric, guid, port) {
	return fabric.byGuid.get(guid || "")?.ends.find(end => end.port === port);
}

/**
 * A standby reads no counters, so its master's problems are all that it knows of some cables.
 * @param {Fabric} fabric
 * @param {Problem} problem
 */
function placeProblem(fabric, problem) {
	const node = fabric.byGuid.get(problem.guid || ""), severity = SEVERITIES.indexOf(problem.severity);
	const end = problem.kind.startsWith("link-") && endAt(fabric, problem.guid, problem.port);

	node?.problems.push(problem);
	if (end) {
		end.far.node.problems.push(problem);
		end.cable.severity = Math.max(end.cable.severity, severity);
		if (!end.cable.troubles.includes(problem.kind) && !end.cable.missingSince)
			end.cable.troubles.push(problem.kind);
	} else if (node) {
		node.severity = Math.max(node.severity, severity);
		if (problem.kind === "node-missing")
			node.missingSince = node.missingSince || Date.parse(problem.first);
	}
}

/**
 * A switch that has gone explains its cables, and its neighbours are not to blame.
 * @param {Cable} cable
 */
function isExplained(cable) {
	return cable.ends.some(end => end.node.tier >= 0 && end.node.missingSince);
}

const buildFabric = remembered((/** @type {MapData | undefined} */ data, /** @type {Problem[] | undefined} */ problems) => {
	const nodes = (data?.nodes || []).map(readNode);
	/** @type {Fabric} */
	const fabric = {
		nodes,
		cables: (data?.cables || []).map(row => readCable(row, nodes, data?.troubles || [])),
		switches: nodes.filter(node => node.tier >= 0),
		byGuid: new Map(nodes.map(node => [node.guid, node])),
		isTree: Boolean(data?.is_tree),
	};

	for (const problem of problems || [])
		placeProblem(fabric, problem);
	for (const node of nodes) {
		node.ends.sort((a, b) => a.port - b.port);
		for (const end of node.ends)
			if (!isExplained(end.cable))
				node.severity = Math.max(node.severity, end.cable.severity);
	}
	return fabric;
});

function openProblems() {
	return ask("api/problems", {}, fabricStamp());
}

function currentMap() {
	return planned ? { data: planned } : ask("page/map", {}, fabricStamp());
}

let shownFabric = buildFabric(undefined, undefined);

function refreshFabric() {
	return (shownFabric = buildFabric(currentMap().data, openProblems().data?.problems));
}

/**
 * @param {End} end
 * @returns {Reference}
 */
function referenceTo(end) {
	return { guid: end.node.guid, name: end.node.name, port: end.port, label: end.label };
}

/**
 * @param {End[]} ends
 * @param {Measure} measure
 * @returns {End | undefined} the one with the most, if any was measured
 */
function highest(ends, measure) {
	let best;

	for (const end of ends)
		if ((end[measure] ?? -1) > (best?.[measure] ?? -1))
			best = end;
	return best;
}

/**
 * @param {End | undefined} end
 * @param {Measure} measure
 */
function figureText(end, measure) {
	return measure === "errors" ? String(end?.errors ?? "") : percent(end?.[measure]);
}

/**
 * @param {End[]} ends
 * @param {Mode} mode
 * @param {number} severity
 */
function toneOfEnds(ends, mode, severity) {
	if (mode === "health")
		return severity || highest(ends, "errors") ? SEVERITIES[severity] : "unread";

	const most = highest(ends, mode)?.[mode] ?? -1;
	return most < 0 ? "unread" : `step${STEPS[mode].filter(step => most >= step).length - 1}`;
}

/**
 * A tone is the CSS class that gives something its colour and its sign.
 * @param {Cable} cable
 * @param {Mode} mode
 */
function cableTone(cable, mode) {
	if (cable.missingSince)
		return "missing";
	return mode === "health" && !cable.severity && SET_ASIDE.includes(cable.state) ? "aside" : toneOfEnds(cable.ends, mode, cable.severity);
}

/**
 * @param {FabricNode} node
 * @param {Mode} mode
 */
function nodeTone(node, mode) {
	if (node.missingSince)
		return "missing";
	if (mode === "health" && !node.severity && node.ends.length && node.ends.every(end => SET_ASIDE.includes(end.cable.state)))
		return "aside";
	return toneOfEnds(node.ends, mode, node.severity);
}

/** @param {FabricNode} node */
function nodeState(node) {
	const tone = nodeTone(node, "health");

	if (node.unresponsive)
		return "unresponsive";
	return tone === "aside" ? node.ends[0].cable.state : tone === "unread" ? (planned ? "planned" : "not measured") : tone;
}

/** @param {Cable} cable */
function cableState(cable) {
	return planned ? "planned" : [...cable.troubles, ...(cable.troubles.length && cable.state === "active" ? [] : [cable.state])].join(", ");
}
