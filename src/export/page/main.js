/* Joins the views. */
"use strict";

class Page {
	/** @param {Profile} profile */
	constructor(profile) {
		this.profile = profile;
		this.tree = new Tree(profile);
		/** @type {Filter} */
		this.filter = {event: profile.firstEvent, thread: -1, from: 0, to: profile.slices - 1};
		this.summary = new Summary(profile, this.tree, this.filter);
		/** The function whose source is shown, or -1 for that of the hottest line. */
		this.chosen = -1;
		this.search = /** @type {HTMLInputElement} */ (byId("search"));
		this.timeline = new Timeline(profile, this.filter, () => this.refilter());
		this.flame = new Flame(this.summary, (fn) => this.choose(fn));
		this.tables = new Tables(this.summary, (fn) => this.choose(fn));

		showHeader(profile);
		this.setUpEvents();
		this.showFilter();
		this.choose(-1);
		setUpTheme(() => this.repaint());
		addEventListener("resize", () => this.repaint());
		addEventListener("keydown", (event) => this.press(event));
		this.search.addEventListener("input", () => {
			this.match();
			this.flame.paint();
			this.tables.show(this.summary);
		});
		byId("show-all").addEventListener("click", () => {
			this.timeline.chooseAllTime();
			this.timeline.chooseThread(-1);
		});
	}

	setUpEvents() {
		const {profile, filter} = this;
		const menu = /** @type {HTMLSelectElement} */ (byId("event"));
		const showEvent = () => {
			showQuality(profile, profile.events[filter.event]);
			this.timeline.fill();
		};
		menu.append(...profile.events.map(({name}) => make("option", "", name)));
		menu.selectedIndex = filter.event;
		menu.addEventListener("change", () => {
			filter.event = menu.selectedIndex;
			showEvent();
			this.refilter();
		});
		showEvent();
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		if (event.key === "/" && event.target !== this.search) {
			event.preventDefault();
			this.search.focus();
		}
	}

	repaint() {
		this.timeline.draw();
		this.flame.draw();
	}

	refilter() {
		this.summary = new Summary(this.profile, this.tree, this.filter);
		this.showFilter();
		this.match();
		this.timeline.draw();
		this.flame.show(this.summary);
		this.tables.show(this.summary);
		this.choose(this.chosen);
	}

	showFilter() {
		const {profile: {sliceTime, threads}, filter: {thread, from, to}} = this;
		const parts = [];
		if (thread >= 0)
			parts.push(threadLabel(threads[thread]));
		if (this.timeline.narrowed)
			parts.push(`${formatTime(sliceTime * from)} to ${formatTime(sliceTime * (to + 1))}`);
		byId("show-all").hidden = !parts.length;
		byId("shown").textContent =
			parts.length ? `${parts.join(", ")}: ${counted(this.summary.samples, "sample")}` : "";
	}

	/** The search is for plain text, since names are full of the signs of regular expressions. */
	match() {
		const text = this.search.value.trim().toLowerCase();
		const matches = text ? this.profile.functions.name.map((name) => name.toLowerCase().includes(text)) : null;
		this.flame.matches = this.tables.matches = matches;
		byId("matches").textContent =
			matches ? `${formatShare(this.summary.shareWith(matches))} in matching stacks` : "";
	}

	/** @param {number} fn */
	choose(fn) {
		this.chosen = fn;
		showSource(this.summary, fn < 0 ? hottestFunction(this.summary) : fn);
	}
}

new Page(JSON.parse(byId("profile").textContent || ""));
