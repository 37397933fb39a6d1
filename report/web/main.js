/* global buildFabric, searchNodes, layOut, drawFabric, drawSelection, drawRoute, enablePanning,
   byId, showFigures, showStatus, showEvents, showMatches, showLegend, nodeDetail, traceDetail */
// What is selected lives in the address (#node=GUID, or #source=A&destination=B), so it can be shared.
"use strict";

const REFRESH_MILLISECONDS = 4000;
const embedded = document.getElementById("data");
const view = {
	fabric: buildFabric({ nodes: [], cables: [], troubles: [] }),
	/** @type {Layout} */
	layout: { tiles: new Map(), grids: [], captions: [] },
	/** @type {Mode} */
	mode: "health",
	version: "",
};

/**
 * @param {string} path
 * @param {Record<string, string>} [parameters]
 * @returns {Promise<any>}
 */
async function get(path, parameters = {}) {
	return (await fetch(`${path}?${new URLSearchParams(parameters)}`)).json();
}

/**
 * @param {(Node | string)[]} content
 * @param {(overlay: Element) => void} mark
 * @param {string} hash that it was asked for by
 */
function showDetail(content, mark, hash) {
	if (hash !== location.hash)
		return;
	byId("content").replaceChildren(...content);
	byId("overlay").replaceChildren();
	mark(byId("overlay"));
}

async function showSelection() {
	const hash = location.hash, wanted = new URLSearchParams(hash.slice(1));
	const node = view.fabric.byGuid.get(wanted.get("node") || "");
	const source = wanted.get("source"), destination = wanted.get("destination");

	byId("detail").hidden = !node && !(source && destination);
	if (node) {
		const report = embedded ? {} : await get("api/node", { name: node.guid });

		showDetail(nodeDetail(node, report.nodes ? report.nodes[0].ports : []),
			overlay => drawSelection(overlay, view.layout, node), hash);
	} else if (source && destination) {
		/** @type {Trace} */
		const trace = await get("api/trace", { source, destination });
		const hops = trace.hops || [];
		const ends = [...hops.slice(0, 1).map(hop => hop.from), ...hops.map(hop => hop.to)];

		showDetail(traceDetail(source, destination, trace),
			overlay => drawRoute(overlay, view.layout, ends.map(end => view.fabric.byGuid.get(end.guid))), hash);
	} else {
		showDetail([], () => undefined, hash);
	}
}

function redraw() {
	view.layout = layOut(view.fabric, byId("frame").clientWidth, byId("frame").clientHeight);
	drawFabric(byId("drawing"), view.fabric, view.layout, view.mode);
	showLegend(view.mode);
	showSelection();
}

/**
 * @param {MapData} data without nodes if the daemon has no fabric yet
 * @param {Problem[]} problems
 * @param {string} version
 */
function showMap(data, problems, version) {
	if (!data.nodes)
		return;
	view.fabric = buildFabric(data);
	view.version = version;
	for (const problem of problems.filter(each => each.kind.endsWith("-missing"))) {
		for (const guid of [problem.guid, problem.peer_guid]) {
			const node = view.fabric.byGuid.get(guid || "");

			if (node)
				node.severity = 1;
		}
	}
	redraw();
}

/** The map is large, so it is fetched only when the status shows that it may have changed. */
async function refresh() {
	try {
		/** @type {Status} */
		const status = await get("api/status");
		const version = JSON.stringify([status.times_up, status.hosts, status.switches, status.counters,
			status.problems.map(problem => problem.text)]);

		showStatus(status);
		showEvents((await get("api/events", { limit: "40" })).events);
		if (version !== view.version)
			showMap(await get("page/map"), status.problems, version);
	} catch (failure) {
		byId("verdict").className = "error";
		byId("verdict").textContent = "No answer from ibfmd";
	}
	setTimeout(refresh, REFRESH_MILLISECONDS);
}

/** @param {Mode} mode */
function colourBy(mode) {
	view.mode = mode;
	redraw();
}

function listen() {
	const matches = () => searchNodes(view.fabric, byId("search").value);

	byId("fit").onclick = enablePanning(byId("map"), byId("scene"));
	byId("by-health").onclick = () => colourBy("health");
	byId("by-load").onclick = () => colourBy("load");
	byId("close").onclick = () => (location.hash = "");
	byId("search").oninput = () => showMatches(matches());
	byId("matches").onclick = () => setTimeout(showMatches, 0, []);
	byId("search").onkeydown = event => {
		if (event.key === "Enter" && matches().length) {
			location.hash = `node=${matches()[0].guid}`;
			showMatches([]);
		}
	};
	byId("map").onclick = event => {
		const guid = /** @type {Element} */ (event.target).getAttribute("data-guid");

		if (guid)
			location.hash = `node=${guid}`;
	};
	byId("tracer").onsubmit = event => {
		event.preventDefault();
		location.hash = String(new URLSearchParams({ source: byId("source").value, destination: byId("destination").value }));
	};
	window.onhashchange = showSelection;
	new ResizeObserver(() => requestAnimationFrame(redraw)).observe(byId("frame"));
}

/** @param {MapData} data */
function showStandalone(data) {
	view.fabric = buildFabric(data);
	document.body.classList.add("standalone");
	byId("verdict").textContent = data.title || "";
	showFigures([["Adapters", view.fabric.nodes.length - view.fabric.switches.length],
		["Switches", view.fabric.switches.length], ["Cables", view.fabric.cables.length]]);
	redraw();
}

listen();
if (embedded)
	showStandalone(JSON.parse(embedded.textContent || ""));
else
	refresh();
