// Boxes that find nodes: the search, and the two ends of a trace. The daemon resolves the text, as
// it does for the command line. Only a plan's file, which has no daemon, looks by itself.
"use strict";

/**
 * @typedef {Reference & {type: string, lid: ?number, exact: boolean, missing: boolean}} Match
 * @typedef {{nodes?: Match[], count?: number, error?: string}} Matches
 */

const MATCHES_OFFERED = 10;
const TYPING_MILLISECONDS = 100;

const findInPlan = remembered((/** @type {Fabric} */ fabric, /** @type {string} */ text) => {
	const fold = (/** @type {string} */ words) => words.trim().replace(/\s+/g, " ").toLowerCase();
	const wanted = fold(text), digits = wanted.replace(/^0x|:/g, "");
	const nodes = fabric.nodes.flatMap(({ guid, name, fullName, type, lid }) => {
		const names = [fold(name), fold(fullName)], exact = [...names, guid].includes(wanted) || guid === `0x${digits}` || (lid > 0 && wanted.replace(/^lid /, "") === String(lid));

		return exact || names.some(each => each.includes(wanted)) || (digits.length > 5 && guid.includes(digits))
			? { guid, name, type, lid, exact, missing: false } : [];
	});

	return { nodes: nodes.sort((a, b) => Number(b.exact) - Number(a.exact)), count: nodes.length };
});

/**
 * @param {string} text
 * @returns {Promise<Matches>}
 */
async function findNodes(text) {
	try {
		return planned ? findInPlan(shownFabric, text) : JSON.parse((await fetchAnswer(`api/find?${queryOf({ text, limit: MATCHES_OFFERED })}`, STALE_MILLISECONDS)).text);
	} catch (failure) {
		return { error: "ibfmd does not answer" };
	}
}

/** An input with a list of matches under it, which the arrow keys go through. */
class Finder {
	/**
	 * @param {string} id of the input
	 * @param {(match: Match) => void} choose
	 * @param {(text: string) => void} [showAll] without it, Enter is left to the input's form
	 */
	constructor(id, choose, showAll) {
		this.input = withAttributes(byId(id), { role: "combobox", autocomplete: "off", spellcheck: "false", "aria-controls": `${id}-matches`, "aria-expanded": "false" });
		this.list = withAttributes(element("ul.matches"), { id: `${id}-matches`, role: "listbox" });
		this.choose = choose;
		this.showAll = showAll;
		/** @type {{content: Content, act?: () => void}[]} */
		this.options = [];
		this.active = -1;
		this.timer = 0;
		this.input.after(this.list);
		this.input.oninput = () => {
			clearTimeout(this.timer);
			this.active = -1;
			this.timer = setTimeout(() => this.look(), TYPING_MILLISECONDS);
		};
		this.input.onblur = () => this.show([]);
		this.input.onkeydown = event => this.onKey(event);
		this.list.onmousedown = event => event.preventDefault(); // or the input would lose the focus, and close it
		this.list.onclick = event => this.take([...this.list.children].findIndex(item => item.contains(/** @type {Node} */ (event.target))));
	}

	/** @param {Finder["options"]} options */
	show(options, active = -1) {
		clearTimeout(this.timer);
		Object.assign(this, { options, active });
		this.input.setAttribute("aria-expanded", String(options.length > 0));
		this.input.setAttribute("aria-activedescendant", active < 0 ? "" : `${this.list.id}-${active}`);
		this.list.replaceChildren(...options.map((option, i) =>
			withAttributes(element("li", option.content), { id: `${this.list.id}-${i}`, role: "option", "aria-selected": String(i === active) })));
		this.list.children[active]?.scrollIntoView({ block: "nearest" });
	}

	/** @returns {Promise<Matches | undefined>} unless the text has changed meanwhile */
	async look() {
		const text = this.input.value.trim(), found = text ? await findNodes(text) : {}, { showAll } = this;

		if (text !== this.input.value.trim() || document.activeElement !== this.input)
			return undefined;

		/** @type {Finder["options"]} */
		const options = (found.nodes || []).slice(0, MATCHES_OFFERED).map(match => ({
			content: [placeText(match), element("small", match.missing && badge("missing"), [match.lid && `LID ${match.lid}`, match.guid].filter(Boolean).join(" \u00b7 "))],
			act: () => this.choose(match),
		}));
		if (Number(found.count) > options.length)
			options.push(showAll ? { content: element("b", `All ${counted(Number(found.count), "match", "matches")}`), act: () => showAll(text) }
				: { content: element("span.dim", `${counted(Number(found.count), "match", "matches")}; type more of the name`) });
		this.show(text && !options.length ? [{ content: element("span.dim", capitalized(found.error || "no match")) }] : options);
		return found;
	}

	/** @param {number} index */
	take(index) {
		const act = this.options[index]?.act;

		if (act) {
			this.show([]);
			act();
		}
	}

	/** Goes to the one node that the text means, and never picks one of several. */
	async settle() {
		const found = await this.look(), exact = (found?.nodes || []).filter(match => match.exact);

		if (exact.length === 1 || found?.count === 1) {
			this.take(0);
		} else if (found?.count) {
			this.show([]);
			this.showAll?.(this.input.value.trim());
		}
	}

	/** @param {KeyboardEvent} event */
	onKey(event) {
		const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], count = this.options.length;

		if (step && count)
			this.show(this.options, this.active < 0 && step < 0 ? count - 1 : (this.active + step + count) % count);
		else if (step)
			this.look();
		else if (event.key === "Enter" && this.active >= 0)
			this.take(this.active);
		else if (event.key === "Enter" && this.showAll)
			this.settle();
		else if (event.key === "Escape" && count)
			this.show([]);
		else
			return;
		event.preventDefault();
	}
}

function enableFinders() {
	new Finder("search", match => {
		go({ node: match.guid, port: match.port });
		enterDetail();
	}, text => {
		go({ view: "search", text });
		byId("sheet").focus();
	});
	for (const id of ["source", "destination"]) {
		const finder = new Finder(id, match => {
			finder.input.value = titleOf(match) + (match.port ? `:${match.port}` : "");
		});

		byId("trace").addEventListener("submit", () => finder.input.blur());
	}
}
