/* The flame graph. It paints only the rows in view and the boxes that are wide enough to see. */
"use strict";

const ROW_HEIGHT = 18;
const FLAME_HEIGHT = 28 * ROW_HEIGHT;
const NARROWEST_BOX = 1;
const KERNEL_HUE = 250;
const USER_HUES = [52, 24, 155, 85, 195, 355, 122];

/** @typedef {{box: Box | null, x: number, width: number}} Placed */

class Flame {
	/**
	 * @param {Summary} summary
	 * @param {(fn: number) => void} onChoose
	 */
	constructor(summary, onChoose) {
		this.onChoose = onChoose;
		this.canvas = /** @type {HTMLCanvasElement} */ (byId("flame"));
		this.window = byId("flame-window");
		this.boxes = new Boxes(summary, false);
		this.zoomed = this.cursor = this.boxes.root;
		/** @type {boolean[] | null} By function, during a search. */
		this.matches = null;
		/** @type {Placed[][]} */
		this.rows = [];

		const {weight} = summary.modules.self;
		/** The busiest modules get the warmest hues, and keep them under any filter. */
		this.hues = new Float64Array(weight.length);
		[...weight.keys()].filter((module) => !summary.profile.modules[module].kernel)
			.sort((a, b) => weight[b] - weight[a])
			.forEach((module, rank) => (this.hues[module] = USER_HUES[rank % USER_HUES.length]));

		this.window.style.maxHeight = `${FLAME_HEIGHT}px`;
		this.window.addEventListener("scroll", () => this.paint());
		this.canvas.addEventListener("mousemove", (event) => this.describe(this.boxAt(event) || this.cursor));
		this.canvas.addEventListener("mouseleave", () => this.describe(this.cursor));
		this.canvas.addEventListener("click", (event) => this.zoom(this.boxAt(event) || this.zoomed));
		this.canvas.addEventListener("keydown", (event) => this.press(event));
		byId("unzoom").addEventListener("click", () => this.zoom(this.boxes.root));
		byId("invert").addEventListener("click", () => this.invert());
	}

	/** @param {Summary} summary */
	show(summary) {
		this.boxes = new Boxes(summary, this.boxes.leavesFirst);
		this.zoomed = this.cursor = this.boxes.like(this.zoomed);
		this.draw();
	}

	invert() {
		this.boxes = new Boxes(this.boxes.summary, !this.boxes.leavesFirst);
		setPressed(byId("invert"), this.boxes.leavesFirst);
		this.zoom(this.boxes.root);
	}

	/** @param {Box} box */
	zoom(box) {
		this.zoomed = box;
		this.moveTo(box);
		if (box.parent)
			this.onChoose(box.fn);
	}

	/** @param {Box} box */
	moveTo(box) {
		this.cursor = box;
		if (box.depth < this.zoomed.depth)
			this.zoomed = box;
		this.draw();
		const top = box.depth * ROW_HEIGHT;
		this.window.scrollTop = clamp(this.window.scrollTop, top + 3 * ROW_HEIGHT - FLAME_HEIGHT, top);
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const {cursor} = this;
		const row = (this.rows[cursor.depth] || []).map((placed) => placed.box);
		/** @type {Record<string, () => void>} */
		const actions = {
			ArrowUp: () => this.moveTo(cursor.parent || cursor),
			ArrowDown: () => this.moveTo(this.boxes.childrenOf(cursor)[0] || cursor),
			ArrowLeft: () => this.moveTo(row[row.indexOf(cursor) - 1] || cursor),
			ArrowRight: () => this.moveTo(row[row.indexOf(cursor) + 1] || cursor),
			Enter: () => this.zoom(cursor),
			Escape: () => this.zoom(this.boxes.root),
		};
		if (event.key in actions && !event.altKey) {
			event.preventDefault();
			actions[event.key]();
		}
	}

	/** @param {MouseEvent} event */
	boxAt(event) {
		const {left, top} = this.canvas.getBoundingClientRect();
		const x = event.clientX - left;
		const row = this.rows[Math.floor((event.clientY - top + this.window.scrollTop) / ROW_HEIGHT)];
		const found = row && row.find((placed) => x >= placed.x && x < placed.x + placed.width);
		return found && found.box;
	}

	/** @param {Box} box */
	nameOf(box) {
		const {profile} = this.boxes.summary;
		const name = box.parent ? profile.functions.name[box.fn] : "all";
		return name === "[unknown]" ? `${name} in ${homeOf(profile, box.fn)}` : name;
	}

	/** @param {Box} box */
	describe(box) {
		const {summary} = this.boxes;
		byId("frame").replaceChildren(
			make("code", "", this.nameOf(box)),
			make("span", "", formatShare(summary.share(box.weight))),
			make("span", "", counted(box.samples, "sample")),
			make("span", "faint", box.parent ? homeOf(summary.profile, box.fn) : ""));
	}

	draw() {
		this.layOut();
		byId("flame-extent").style.height = `${this.rows.length * ROW_HEIGHT}px`;
		byId("unzoom").toggleAttribute("disabled", !this.zoomed.parent);
		this.paint();
		this.describe(this.cursor);
	}

	layOut() {
		const width = this.canvas.clientWidth;
		const scale = width / (this.zoomed.weight || 1);
		this.rows = [];
		for (let /** @type {Box | null} */ box = this.zoomed; box; box = box.parent)
			this.rows.push([{box, x: 0, width}]);
		this.rows.reverse();
		for (;;) {
			const row = this.rows[this.rows.length - 1].flatMap(({box}) => (box ? this.placeChildren(box, scale) : []));
			if (!row.length)
				return;
			this.rows.push(row);
		}
	}

	/**
	 * Those too narrow to see share one place, since a gap would read as the parent's own samples.
	 * @param {Box} parent
	 * @param {number} scale pixels for each unit of weight
	 */
	placeChildren(parent, scale) {
		/** @type {Placed[]} */
		const places = [];
		let x = (parent.start - this.zoomed.start) * scale;
		let rest = 0;
		for (const box of this.boxes.childrenOf(parent)) {
			const width = box.weight * scale;
			if (width < NARROWEST_BOX) {
				rest += width;
			} else {
				places.push({box, x, width});
				x += width;
			}
		}
		if (rest >= NARROWEST_BOX)
			places.push({box: null, x, width: rest});
		return places;
	}

	/** A hue for each module, and a shade of it for each function. */
	palette() {
		const {functions} = this.boxes.summary.profile;
		const [muted, match, lightness, chroma] = ["muted", "match", "lightness", "chroma"].map(themed);
		return (/** @type {Box | null} */ box) => {
			if (!box)
				return muted;
			const {fn, depth} = box;
			if (fn >= 0 && this.matches && this.matches[fn])
				return match;
			if (fn < 0 || this.matches || depth < this.zoomed.depth)
				return muted;
			const hue = this.hues[functions.module[fn]] || KERNEL_HUE;
			return `oklch(${Number(lightness) + ((fn * 5) % 7 - 3) / 100} ${chroma} ${hue + (fn * 7) % 11 - 5})`;
		};
	}

	paint() {
		const pen = blankCanvas(this.canvas, Math.min(this.rows.length * ROW_HEIGHT, FLAME_HEIGHT));
		const colourOf = this.palette();
		const ink = themed("text");
		const {scrollTop} = this.window;
		pen.font = `11px ${themed("code")}`;
		pen.textBaseline = "middle";
		pen.strokeStyle = ink;
		const letterWidth = pen.measureText("m").width;
		const first = Math.floor(scrollTop / ROW_HEIGHT);
		for (const [i, row] of this.rows.slice(first, first + FLAME_HEIGHT / ROW_HEIGHT + 1).entries()) {
			const y = (first + i) * ROW_HEIGHT - scrollTop;
			for (const {box, x, width} of row) {
				pen.fillStyle = colourOf(box);
				pen.fillRect(x, y, width - Math.min(1, width / 4), ROW_HEIGHT - 1);
				if (box === this.cursor && this.cursor.parent)
					pen.strokeRect(x + 0.5, y + 0.5, width - 1, ROW_HEIGHT - 2);
				const room = Math.floor((width - 8) / letterWidth);
				if (!box || room < 3)
					continue;
				const name = this.nameOf(box);
				pen.fillStyle = ink;
				pen.fillText(name.length > room ? `${name.slice(0, room - 1)}…` : name,
					x + 4, y + ROW_HEIGHT / 2, width - 6);
			}
		}
	}
}
