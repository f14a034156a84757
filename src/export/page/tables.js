/* The sortable tables. Only their first rows become elements. */
"use strict";

const ROWS_AT_ONCE = 100;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {"name" | "place" | "count" | "share"} kind
 * @property {(item: number) => string | number} value
 *
 * @typedef {object} Listing
 * @property {Sums} sums an item with nothing here is left out
 * @property {Column[]} columns the first is the order to start with
 * @property {(item: number) => number} [fn] for an item that belongs to a function
 */

/**
 * @param {Summary} summary
 * @param {string} title
 * @param {Sums} sums
 * @returns {Column[]}
 */
function sumColumns(summary, title, sums) {
	return [
		{title, kind: "share", value: (i) => summary.share(sums.weight[i])},
		{title: "Samples", kind: "count", value: (i) => sums.samples[i]},
	];
}

/** @type {Record<string, (summary: Summary) => Listing>} */
const LISTINGS = {
	Functions(summary) {
		const {profile, functions: {self, total}} = summary;
		return {sums: total, fn: (i) => i, columns: [
			...sumColumns(summary, "Self", self),
			sumColumns(summary, "Total", total)[0],
			{title: "Function", kind: "name", value: (i) => profile.functions.name[i]},
			{title: "Module", kind: "place", value: (i) => homeOf(profile, i)},
		]};
	},
	Lines(summary) {
		const {lines, files, functions} = summary.profile;
		const place = (/** @type {number} */ i) => `${files[lines[i].file].path.split("/").pop()}:${lines[i].number}`;
		return {sums: summary.lines, fn: (i) => lines[i].fn, columns: [
			...sumColumns(summary, "Self", summary.lines),
			{title: "Line", kind: "name", value: place},
			{title: "Function", kind: "place", value: (i) => functions.name[lines[i].fn]},
		]};
	},
	Modules(summary) {
		const {self, total} = summary.modules;
		return {sums: total, columns: [
			...sumColumns(summary, "Self", self),
			sumColumns(summary, "Total", total)[0],
			{title: "Module", kind: "name", value: (i) => summary.profile.modules[i].name},
		]};
	},
	Threads(summary) {
		const {threads} = summary.profile;
		return {sums: summary.threads, columns: [
			...sumColumns(summary, "Share", summary.threads),
			{title: "Thread", kind: "name", value: (i) => threadLabel(threads[i])},
			{title: "Process", kind: "place", value: (i) => threads[i].pid},
		]};
	},
};

class Tables {
	/**
	 * @param {Summary} summary
	 * @param {(fn: number) => void} onChoose
	 */
	constructor(summary, onChoose) {
		this.summary = summary;
		this.onChoose = onChoose;
		this.table = /** @type {HTMLTableElement} */ (byId("table"));
		/** @type {boolean[] | null} By function, during a search. */
		this.matches = null;
		this.name = "";
		this.column = 0;
		this.ascending = false;
		this.limit = ROWS_AT_ONCE;

		byId("tables").append(...Object.keys(LISTINGS).map((name) => makeButton(name, () => this.open(name))));
		byId("more").addEventListener("click", () => {
			this.limit *= 4;
			this.draw();
		});
		this.open("Functions");
	}

	/** @param {Summary} summary */
	show(summary) {
		this.summary = summary;
		this.limit = ROWS_AT_ONCE;
		this.draw();
	}

	/** @param {string} name */
	open(name) {
		this.name = name;
		this.column = 0;
		this.ascending = false;
		for (const button of byId("tables").children)
			setPressed(button, button.textContent === name);
		const titles = LISTINGS[name](this.summary).columns.map(({title, kind}, i) =>
			make("th", kind, makeButton(title, () => this.sortBy(i, kind === "name" || kind === "place"))));
		this.table.createTHead().replaceChildren(make("tr", "", ...titles));
		this.show(this.summary);
	}

	/**
	 * @param {number} column
	 * @param {boolean} ascending unless it is the present column, which turns round
	 */
	sortBy(column, ascending) {
		this.ascending = column === this.column ? !this.ascending : ascending;
		this.column = column;
		this.draw();
	}

	/** @param {Listing} listing */
	sortedItems({sums, fn, columns}) {
		const {matches} = this;
		const sign = this.ascending ? 1 : -1;
		return [...sums.samples.keys()]
			.filter((item) => sums.has(item) && (!matches || !fn || matches[fn(item)]))
			.map((item) => ({item, key: columns[this.column].value(item)}))
			.sort((a, b) => sign * (Number(a.key > b.key) - Number(a.key < b.key)) ||
				sums.weight[b.item] - sums.weight[a.item])
			.map(({item}) => item);
	}

	/**
	 * @param {Listing} listing
	 * @param {number} item
	 */
	makeRow({columns, fn}, item) {
		return make("tr", "", ...columns.map(({kind, value}) => {
			if (kind === "share")
				return makeShareCell(Number(value(item)));
			const text = kind === "count" ? formatCount(Number(value(item))) : String(value(item));
			const content = fn && kind === "name" ? makeButton(text, () => this.onChoose(fn(item))) : text;
			const cell = make("td", kind, content);
			cell.title = text;
			return cell;
		}));
	}

	draw() {
		const listing = LISTINGS[this.name](this.summary);
		const items = this.sortedItems(listing);
		this.table.querySelectorAll("th").forEach((title, i) => {
			if (i === this.column)
				title.setAttribute("aria-sort", this.ascending ? "ascending" : "descending");
			else
				title.removeAttribute("aria-sort");
		});
		this.table.tBodies[0].replaceChildren();
		for (const item of items.slice(0, this.limit))
			this.table.tBodies[0].append(this.makeRow(listing, item));
		byId("more").hidden = items.length <= this.limit;
		byId("more").textContent = `Show more of ${counted(items.length, "row")}`;
	}
}
