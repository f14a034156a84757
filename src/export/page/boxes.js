/* The boxes of a flame graph. Each is made only when its parent is wide enough to be seen. */
"use strict";

class Box {
	/**
	 * @param {Box | null} parent
	 * @param {number} fn or -1 for the root
	 */
	constructor(parent, fn) {
		this.parent = parent;
		this.fn = fn;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
		this.samples = 0;
		this.weight = 0;
		/** The weight to its left. */
		this.start = 0;
		/** Callers first: its node. */
		this.node = 0;
		/** @type {number[]} Leaves first: the leaf of each of its stacks, and the next node outward. */
		this.walks = [];
		/** @type {Box[] | null} */
		this.children = null;
	}
}

class Boxes {
	/**
	 * @param {Summary} summary
	 * @param {boolean} leavesFirst
	 */
	constructor(summary, leavesFirst) {
		this.summary = summary;
		this.leavesFirst = leavesFirst;
		this.root = new Box(null, -1);
		this.root.samples = summary.samples;
		this.root.weight = summary.weight;
		for (let node = 1; leavesFirst && node < summary.tree.size; node++) {
			if (summary.nodes.self.has(node))
				this.root.walks.push(node, node);
		}
	}

	/**
	 * Heaviest first.
	 * @param {Box} box
	 */
	childrenOf(box) {
		if (!box.children) {
			box.children = this.leavesFirst ? this.callersOf(box) : this.calleesOf(box);
			box.children.sort((a, b) => b.weight - a.weight || a.fn - b.fn);
			let {start} = box;
			for (const child of box.children) {
				child.start = start;
				start += child.weight;
			}
		}
		return box.children;
	}

	/** @param {Box} box */
	calleesOf(box) {
		const {tree, nodes: {total}} = this.summary;
		const callees = [];
		for (let node = tree.child[box.node]; node; node = tree.sibling[node]) {
			if (!total.has(node))
				continue;
			const callee = new Box(box, tree.fn[node]);
			callee.node = node;
			callee.samples = total.samples[node];
			callee.weight = total.weight[node];
			callees.push(callee);
		}
		return callees;
	}

	/** @param {Box} box */
	callersOf(box) {
		const {tree, nodes: {self}} = this.summary;
		/** @type {Map<number, Box>} */
		const callers = new Map();
		for (let i = 0; i < box.walks.length; i += 2) {
			const leaf = box.walks[i];
			const node = box.walks[i + 1];
			if (!node)
				continue;
			const caller = callers.get(tree.fn[node]) || new Box(box, tree.fn[node]);
			callers.set(caller.fn, caller);
			caller.samples += self.samples[leaf];
			caller.weight += self.weight[leaf];
			caller.walks.push(leaf, tree.parent[node]);
		}
		box.walks = [];
		return [...callers.values()];
	}

	/**
	 * The deepest box on the same path as one of another graph.
	 * @param {Box} other
	 */
	like(other) {
		const path = [];
		for (let at = other; at.parent; at = at.parent)
			path.push(at.fn);
		let box = this.root;
		for (const fn of path.reverse()) {
			const child = this.childrenOf(box).find((each) => each.fn === fn);
			if (!child)
				break;
			box = child;
		}
		return box;
	}
}
