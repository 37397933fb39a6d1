/* exported buildFabric, farEnd, searchNodes, toneOf, worse, TONES, LOAD_STEPS */
"use strict";

/**
 * @typedef {object} FabricNode
 * @property {string} guid
 * @property {string} name
 * @property {number} tier 0 for a leaf, -1 for a host
 * @property {number} group
 * @property {Cable[]} cables
 * @property {number} severity of problems that none of its cables shows, such as a missing one
 * @property {number} load
 *
 * @typedef {{severity: number, load: number}} Condition severity indexes TONES; load is a percentage
 * @typedef {{node: FabricNode, port: number, label?: string}} End
 * @typedef {Condition & {ends: End[], rate: string, troubles: string[]}} Cable
 * @typedef {{nodes: FabricNode[], switches: FabricNode[], cables: Cable[], byGuid: Map<string, FabricNode>}} Fabric
 * @typedef {"health" | "load"} Mode
 *
 * @typedef {object} MapData as report/map.c writes it
 * @property {[string, string, number, number][]} nodes
 * @property {[number, number, number, number, string, number, number, number, string?, string?][]} cables
 * @property {string[]} troubles
 * @property {string} [title]
 */

const TONES = ["good", "warning", "error"];
const LOAD_STEPS = [0, 5, 25, 50, 80];

/**
 * @param {MapData} data
 * @returns {Fabric}
 */
function buildFabric(data) {
	/** @type {FabricNode[]} */
	const nodes = data.nodes.map(([guid, name, tier, group]) => ({ guid, name, tier, group, cables: [], severity: 0, load: 0 }));
	const cables = data.cables.map(([a, portA, b, portB, rate, severity, troubles, load, labelA, labelB]) => ({
		ends: [{ node: nodes[a], port: portA, label: labelA }, { node: nodes[b], port: portB, label: labelB }],
		troubles: data.troubles.filter((_, bit) => (troubles >> bit) & 1),
		rate, severity, load,
	}));

	for (const cable of cables)
		for (const node of new Set(cable.ends.map(end => end.node)))
			node.cables.push(cable);
	return {
		nodes, cables,
		switches: nodes.filter(node => node.tier >= 0),
		byGuid: new Map(nodes.map(node => [node.guid, node])),
	};
}

/**
 * @param {Cable} cable
 * @param {FabricNode} node
 * @returns {End}
 */
function farEnd(cable, node) {
	return cable.ends[cable.ends[0].node === node ? 1 : 0];
}

/**
 * @param {Condition} a
 * @param {Condition} b
 * @returns {Condition}
 */
function worse(a, b) {
	return { severity: Math.max(a.severity, b.severity), load: Math.max(a.load, b.load) };
}

/**
 * The CSS class that colours something.
 * @param {Condition} condition
 * @param {Mode} mode
 */
function toneOf(condition, mode) {
	if (mode === "health")
		return TONES[condition.severity];
	return `load${LOAD_STEPS.filter(step => condition.load >= step).length - 1}`;
}

/**
 * Names that start with the text come first.
 * @param {Fabric} fabric
 * @param {string} text
 */
function searchNodes(fabric, text) {
	const wanted = text.trim().toLowerCase();
	const found = fabric.nodes.filter(node => node.name.toLowerCase().includes(wanted) ||
		(wanted.length > 5 && node.guid.includes(wanted)));
	const leads = (/** @type {FabricNode} */ node) => Number(node.name.toLowerCase().startsWith(wanted));

	return wanted ? found.sort((a, b) => leads(b) - leads(a)) : [];
}
