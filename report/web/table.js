// Tables. DataTables gives the headings, the filter's box and the pages, and asks for one page of
// rows at a time as it would ask a server. It takes text for markup, so it never sees any cell's.
"use strict";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string} text for the filter and CSV
 * @property {(row: Row) => Content} [cell] if it shows more than the text
 * @property {(row: Row) => number | null | undefined} [order] if the text does not sort rightly
 * @property {string} [style] a class: figures, code, brief or prose
 */

/**
 * @template Row
 * @typedef {object} Listing
 * @property {string} title
 * @property {Column<Row>[]} columns
 * @property {Row[] | undefined} rows
 * @property {(row: Row) => string} key
 * @property {string} none what to say without rows
 * @property {Content} [notes]
 * @property {boolean} [printed] all its rows are shown at once, for paper
 */

const PAGE_LENGTHS = [25, 50, 100, 500];
const USUAL_PAGE_LENGTH = 50;
const collator = new Intl.Collator("en", { numeric: true });
const sheet = {
	/** @type {Listing<any> | undefined} */
	listing: undefined,
	/** @type {any} */
	table: undefined,
	/** What in the address the table stands for. */
	identity: "",
	counts: "",
};

const rowTexts = remembered((/** @type {any[]} */ rows, /** @type {Column<any>[]} */ columns) =>
	rows.map(row => columns.map(column => column.text(row)).join("\n").toLowerCase()));

/** A row must have every word of the filter. Rows that lack the figure come last in either order. */
const chooseRows = remembered((/** @type {any[]} */ rows, /** @type {Column<any>[]} */ columns, /** @type {string} */ filter, /** @type {string} */ sort) => {
	const words = filter.toLowerCase().split(/\s+/).filter(Boolean), sign = sort.startsWith("-") ? -1 : 1;
	const column = columns.find(each => each.title === sort.replace(/^-/, "")), texts = words.length ? rowTexts(rows, columns) : [];
	const kept = rows.filter((_, i) => words.every(word => texts[i].includes(word)));

	if (!column)
		return kept;

	const ranked = kept.map(row => ({ row, text: column.order ? "" : column.text(row), order: column.order?.(row) ?? NaN }));
	ranked.sort((a, b) => column.order ? Number(isNaN(a.order)) - Number(isNaN(b.order)) || sign * (a.order - b.order) || 0 : sign * collator.compare(a.text, b.text));
	return ranked.map(entry => entry.row);
});

/** @param {Listing<any>} listing */
function chosenRows(listing) {
	return chooseRows(listing.rows || [], listing.columns, at("filter"), at("sort"));
}

/**
 * @param {Listing<any>} listing
 * @param {any} row
 */
function tableRow(listing, row) {
	return keyed(listing.key(row), element("tr", listing.columns.map(column =>
		element(`td.${column.style || "plain"}`, column.cell ? column.cell(row) : column.text(row)))));
}

/**
 * A spreadsheet would run a cell that starts like a formula.
 * @param {string} text
 */
function csvCell(text) {
	return `"${text.replace(/^(?=\s*[=+@-])/, "'").replace(/"/g, '""')}"`;
}

/** Every row that the filter keeps, in the order shown. */
function exportCsv() {
	const listing = /** @type {Listing<any>} */ (sheet.listing);
	const lines = [listing.columns.map(column => column.title), ...chosenRows(listing).map(row => listing.columns.map(column => column.text(row)))];
	const url = URL.createObjectURL(new Blob(["\ufeff", lines.map(cells => `${cells.map(csvCell)}\r\n`).join("")], { type: "text/csv" }));

	withAttributes(element("a"), { href: url, download: `ibfm-${at("view")}.csv` }).click();
	setTimeout(() => URL.revokeObjectURL(url), PATIENCE_MILLISECONDS);
}

function tableIdentity() {
	return JSON.stringify(["view", "text", "partition", "host", "filter", "sort", "page", "rows"].map(at));
}

/**
 * @param {{start: number, length: number, search: {value: string}, order: {column: number, dir: string}[]}} request
 * @param {(page: object) => void} answer
 */
function servePage({ start, length, search, order: [order] }, answer) {
	const listing = /** @type {Listing<any>} */ (sheet.listing);

	amendAddress({
		filter: search.value, sort: order && (order.dir === "desc" ? "-" : "") + listing.columns[order.column].title,
		page: start && start / length + 1, rows: length === USUAL_PAGE_LENGTH ? "" : length,
	});

	const rows = chosenRows(listing);
	sheet.identity = tableIdentity();
	sheet.counts = `${rows.length} ${listing.rows?.length}`;
	answer({
		recordsTotal: listing.rows?.length, recordsFiltered: rows.length,
		data: rows.slice(start, start + length).map(row => ({ make: () => tableRow(listing, row) })),
	});
}

/** @param {Listing<any>} listing */
function createTable(listing) {
	const length = PAGE_LENGTHS.find(each => each === Number(at("rows"))) || USUAL_PAGE_LENGTH;
	const sorted = listing.columns.findIndex(column => column.title === at("sort").replace(/^-/, ""));
	const page = Math.min(Math.floor(Number(at("page"))) || 1, Math.ceil(chosenRows(listing).length / length));

	return jQuery(byId("sheet-table").appendChild(element("table"))).DataTable({
		serverSide: true, ajax: servePage, autoWidth: false, stripeClasses: [], orderClasses: false, orderMulti: false, searchDelay: 0,
		dom: '<"tools"fi><"scroller"t><"tools"lp>', lengthMenu: PAGE_LENGTHS, pageLength: length, displayStart: Math.max(page - 1, 0) * length,
		search: { search: at("filter") }, order: sorted < 0 ? [] : [[sorted, at("sort").startsWith("-") ? "desc" : "asc"]],
		columns: listing.columns.map(({ title, style }) => ({
			title, data: null, defaultContent: "", className: style, orderSequence: style === "figures" ? ["desc", "asc"] : ["asc", "desc"],
		})),
		createdRow: (/** @type {Element} */ row, /** @type {{make: () => Element}} */ data) => alter(row, data.make()),
		language: {
			search: "Filter", info: "_START_ to _END_ of _TOTAL_", infoEmpty: "No rows", infoFiltered: "(of _MAX_ in all)",
			lengthMenu: "_MENU_ rows a page", zeroRecords: "Nothing matches.", emptyTable: listing.none,
		},
	});
}

/**
 * New figures go into the rows that are there. Only a new number of rows takes DataTables, which
 * makes them all anew; so that waits while text is selected, and the focus is put back.
 * @param {Listing<any>} listing
 */
function refreshTable(listing) {
	const rows = chosenRows(listing), body = sheet.table.table().body(), { start, length, page } = sheet.table.page.info();
	const focused = body.contains(document.activeElement) ? document.activeElement : null;
	const identity = (/** @type {Element} */ anchor) => `${anchor.closest("tr")?.getAttribute("data-key")} ${anchor.getAttribute("href")}`;

	if (sheet.counts !== `${rows.length} ${listing.rows?.length}` && !holdsSelection(body)) {
		const wanted = focused && identity(focused);

		sheet.table.page(Math.max(Math.min(page, Math.ceil(rows.length / length) - 1), 0)).draw(false);
		[...body.querySelectorAll("a")].find(anchor => identity(anchor) === wanted)?.focus({ preventScroll: true });
	} else if (rows.length) {
		patch(body, rows.slice(start, start + length).map(row => tableRow(listing, row)));
	}
}

/** @param {Listing<any>} listing */
function wholeTable(listing) {
	return listing.rows?.length
		? element("div.scroller", element("table", element("thead", element("tr", listing.columns.map(column => element("th", column.title)))),
			element("tbody", listing.rows.map(row => tableRow(listing, row)))))
		: element("p.empty", listing.none);
}

/** @param {Listing<any>} listing */
function showListing(listing) {
	const canPage = typeof jQuery !== "undefined" && jQuery.fn.DataTable;

	if (sheet.identity !== tableIdentity() || !listing.rows) {
		sheet.table?.destroy();
		byId("sheet-table").replaceChildren();
		Object.assign(sheet, { table: undefined, identity: tableIdentity() });
	}
	sheet.listing = listing;
	byId("print").hidden = !listing.printed || !listing.rows;
	byId("export").hidden = !listing.rows;
	patch(byId("sheet-title"), element("h2", listing.title));
	patch(byId("sheet-notes"), listing.notes, !canPage && !listing.printed &&
		element("p.note.warning", "This ibfm was built without DataTables, so the table can only be exported."));
	if (listing.rows && listing.printed)
		patch(byId("sheet-table"), wholeTable(listing));
	else if (sheet.table)
		refreshTable(listing);
	else if (listing.rows && canPage)
		sheet.table = createTable(listing);
}
