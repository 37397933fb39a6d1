// The page is a function of the address and of what the daemon has said. `render` is that function.
"use strict";

/** Views with a map, and what each has beside it. All others are tables. */
/** @type {Record<string, (fabric: Fabric) => Sidebar>} */
const SIDEBARS = { map: newsSidebar, top: rankingSidebar, trace: traceSidebar, why: whySidebar };
const TABS = planned ? { map: "Map", nodes: "Nodes", links: "Links" } : {
	map: "Map", top: "Traffic", trace: "Trace", why: "Why", problems: "Problems", events: "Events", nodes: "Nodes", links: "Links",
	jobs: "Jobs", partitions: "Partitions", unfit: "Unfit hosts", technician: "Technician",
};
let renderTimer = 0;

function currentView() {
	const named = at("view") || (at("source") ? "trace" : "");

	return [...Object.keys(TABS), "search", ...(planned ? [] : ["members"])].includes(named) ? named : "map";
}

/** @param {string} view */
function showTabs(view) {
	patch(byId("tabs"), Object.entries(TABS).map(([name, title]) => withAttributes(
		link({ view: name }, title, name === "problems" && problemCount() !== "0" && element("span.count", problemCount())),
		{ "aria-current": name === (view === "members" ? "partitions" : view) && "page" })));
}

function render() {
	const view = currentView(), fabric = refreshFabric(), hasMap = view in SIDEBARS;

	clearTimeout(renderTimer);
	renderTimer = 0;
	document.body.setAttribute("data-view", view);
	byId("stage").hidden = !hasMap;
	byId("sidebar").hidden = !hasMap || Boolean(planned);
	byId("sheet").hidden = hasMap;
	byId("trace").hidden = view !== "trace";
	byId("why").hidden = view !== "why";
	showHeader(fabric);
	showTabs(view);
	showDetail(fabric);
	if (hasMap) {
		const sidebar = SIDEBARS[view](fabric);

		patch(byId("answer"), keyed(view, element("div", .../** @type {Content[]} */ ([sidebar.content].flat()))));
		showMap(fabric, sidebar.mode || "health", sidebar.highlight);
	} else {
		showListing(LISTINGS[view](fabric));
	}
	forgetUnwanted();
}

/** Answers that come close together share one rendering. */
function renderSoon() {
	renderTimer = renderTimer || setTimeout(render, 20);
}

/** @param {KeyboardEvent} event */
function onPageKey(event) {
	if (event.defaultPrevented || event.target instanceof HTMLInputElement)
		return;
	if (event.key === "/") {
		event.preventDefault();
		byId("search").focus();
		byId("search").select();
	} else if (event.key === "Escape" && at("node")) {
		closeDetail();
	}
}

enableMap();
enableQuestions();
enableFinders();
byId("theme").onclick = switchTheme;
byId("close").onclick = closeDetail;
byId("export").onclick = exportCsv;
byId("print").onclick = () => print();
document.onclick = followLink;
document.onkeydown = onPageKey;
window.onhashchange = darkPreference.onchange = render;
render();
if (!planned) {
	watchStatus();
	// A daemon that hangs gives no sign, so the age is watched by the clock.
	setInterval(() => document.body.classList.contains("stale") === isStale() ? showVerdict() : render(), 500);
}
