// The report's numbers: the page's embedded call paths, summed for the chosen thread and label.
/* exported DIGITS, Profile, Weights, add, compare, isSome, nothing, numbersIn */
'use strict';

/**
 * @typedef {{samples: number, period: number}} Weight
 * @typedef {{name: string, unit: string, samples: number, period: number, wholeSamples: number,
 *     cutSamples: number, cutPeriod: number, notes: [whole: string, brief: string][],
 *     files: string[], paths: string, functions: [string, number, number, number, string?][], timeline?: TimelineData?,
 *     source?: SourceData, comparison?: ComparisonData}} EventData
 * @typedef {{title: string, isPartial: boolean, threads: string[][], events: EventData[]}} Data
 * @typedef {Weight & {leaf: number, thread: number}} Path
 * @typedef {{id: number, name: string, short: string, object: string, file: string,
 *     isKernel: boolean, isMatch: boolean, self: Weight, total: Weight}} Func
 * @typedef {Weight & {func: Func}} Call
 * @typedef {Call & {parent: Frame?, depth: number, start: number, children: Frame[]?,
 *     nodes: number[], leaves: number[]}} Frame
 */

const DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';

const nothing = () => ({samples: 0, period: 0});
const isSome = (/** @type {Weight} */ weight) => weight.samples > 0 || weight.period > 0;

/** @param {string} a @param {string} b */
function compare(a, b) {
    return a < b ? -1 : a > b ? 1 : 0;
}

/** @param {Weight} sum @param {Weight} more */
function add(sum, more) {
    sum.samples += more.samples;
    sum.period += more.period;
}

/**
 * Reads the numbers that clf_html_put_number writes.
 * @param {string} text
 */
function numbersIn(text) {
    const values = new Uint8Array(128);
    [...DIGITS].forEach((digit, value) => values[digit.charCodeAt(0)] = value);
    let at = 0;
    return {
        hasMore: () => at < text.length,
        next() {
            let number = 0;
            for (let scale = 1, digit = 32; digit >= 32; scale *= 32) {
                digit = values[text.charCodeAt(at++)];
                number += (digit & 31) * scale;
            }
            return number;
        },
    };
}

/** A weight for each node of a tree. */
class Weights {
    /** @param {number} count */
    constructor(count) {
        this.samples = new Float64Array(count);
        this.period = new Float64Array(count);
    }

    /** @param {number} node @param {Weights} from @param {number} other */
    add(node, from, other) {
        this.samples[node] += from.samples[other];
        this.period[node] += from.period[other];
    }

    /** @param {Weight} sum @param {number} node */
    addTo(sum, node) {
        sum.samples += this.samples[node];
        sum.period += this.period[node];
    }

    /** @param {number} node */
    has(node) {
        return this.samples[node] > 0 || this.period[node] > 0;
    }
}

/** One event's call tree. Nodes are numbered depth first, and node 0 is the whole profile. */
class Profile {
    /** @param {EventData} event */
    constructor(event) {
        this.event = event;
        /** @type {Func[]} */
        this.functions = [...event.functions, /** @type {const} */ (['all', -1, -1, 0, ''])].map(
            ([name, object, file, isKernel, short], id) => ({
                id, name, short: short || name, object: event.files[object] || '',
                file: event.files[file] || '', isKernel: isKernel > 0, isMatch: false,
                self: nothing(), total: nothing(),
            }));
        this.all = this.functions[event.functions.length];
        this.parent = [0];
        this.functionAt = [this.all.id];
        /** Whether no caller of the node is the same function. */
        this.isOutermost = [true];
        /** @type {Path[]} */
        this.paths = [];
        this.decode(event.paths);
        this.count = this.parent.length;
        /** For each node, the first node after its subtree. */
        this.end = new Uint32Array(this.count);
        for (let node = this.count - 1; node >= 0; node--) {
            this.end[node] = this.end[node] || node + 1;
            this.end[this.parent[node]] = this.end[this.parent[node]] || this.end[node];
        }
        this.self = new Weights(this.count);
        this.total = new Weights(this.count);
        this.scratch = new Weights(this.count);
    }

    /** @param {string} text As put_paths in html.c writes it. */
    decode(text) {
        const {hasMore, next} = numbersIn(text), onStack = new Uint32Array(this.functions.length);
        let leaf = 0, depth = 0, each = 0;
        while (hasMore()) {
            for (const shared = next(); depth > shared; depth--, leaf = this.parent[leaf])
                onStack[this.functionAt[leaf]]--;
            for (let more = next(); more > 0; more--, depth++) {
                const id = next();
                leaf = this.parent.push(leaf) - 1;
                this.functionAt.push(id);
                this.isOutermost.push(onStack[id]++ === 0);
            }
            const thread = next(), samples = next(), coded = next();
            const period = coded ? coded - 1 : samples * each;
            each = coded ? period / samples : each;
            this.paths.push({leaf, thread, samples, period});
        }
    }

    /** @param {Weight[]} weights One for each path. @param {boolean[]} keepsThread */
    weigh(weights, keepsThread) {
        const {self, total} = this;
        for (const sums of [self.samples, self.period, total.samples, total.period])
            sums.fill(0);
        this.paths.forEach(({leaf, thread}, i) => {
            if (keepsThread[thread]) {
                self.samples[leaf] += weights[i].samples;
                self.period[leaf] += weights[i].period;
            }
        });
        for (const func of this.functions)
            Object.assign(func, {self: nothing(), total: nothing()});
        for (let node = this.count - 1; node >= 0; node--) {
            const func = this.functions[this.functionAt[node]];
            total.add(node, self, node);
            if (node)
                total.add(this.parent[node], total, node);
            self.addTo(func.self, node);
            if (this.isOutermost[node])
                total.addTo(func.total, node);
        }
    }

    /** The weight of the samples that have a matching function in any frame, each counted once. */
    matched() {
        const sum = nothing();
        for (let node = 1; node < this.count;) {
            const isMatch = this.functions[this.functionAt[node]].isMatch;
            if (isMatch)
                this.total.addTo(sum, node);
            node = isMatch ? this.end[node] : node + 1;
        }
        return sum;
    }

    /**
     * As in profile/calls.h, a sample counts for the call into the outermost occurrence, and for
     * the call out of the innermost. Where the function is a root, its caller is `all`.
     * @param {Func} func
     */
    calls(func) {
        /** @type {Map<number, Call>[]} */
        const [callers, callees] = [new Map(), new Map()];
        /** @param {Map<number, Call>} calls @param {number} id */
        const callOf = (calls, id) => {
            const call = calls.get(id) || {func: this.functions[id], samples: 0, period: 0};
            calls.set(id, call);
            return call;
        };
        const without = this.scratch; // samples with no deeper occurrence of func
        const {functionAt, parent, end} = this;
        // Nodes are in depth-first order, so skipping each subtree finds the outermost occurrences.
        for (let top = functionAt.indexOf(func.id, 1); top > 0; top = functionAt.indexOf(func.id, end[top])) {
            this.total.addTo(callOf(callers, functionAt[parent[top]]), top);
            without.samples.fill(0, top, end[top]);
            without.period.fill(0, top, end[top]);
            for (let node = end[top] - 1; node > top; node--) {
                if (functionAt[node] !== func.id) {
                    without.add(node, this.self, node);
                    without.add(parent[node], without, node);
                    if (functionAt[parent[node]] === func.id)
                        without.addTo(callOf(callees, functionAt[node]), node);
                }
            }
        }
        return [callers, callees].map(
            calls => [...calls.values()].filter(isSome).sort((a, b) => b.period - a.period));
    }

    /**
     * A frame's weight here. The frame may come from another weighing of the same paths.
     * @param {Frame} frame
     */
    weightOf(frame) {
        const sum = nothing();
        if (!frame.parent)
            return this.all.total;
        if (frame.leaves.length === 0)
            this.total.addTo(sum, frame.nodes[0]);
        for (const leaf of frame.leaves)
            this.self.addTo(sum, leaf);
        return sum;
    }

    /** @param {Frame?} parent @param {Func} func @returns {Frame} */
    static frame(parent, func) {
        return {func, parent, depth: parent ? parent.depth + 1 : 0, start: 0, samples: 0, period: 0,
            children: null, nodes: [], leaves: []};
    }

    /**
     * In the upright graph a frame is one node. In the inverted graph it is all the stacks whose
     * innermost frames are the same: it holds their leaves, and the node at which each continues.
     * @param {boolean} isInverted
     */
    root(isInverted) {
        const root = Profile.frame(null, this.all);
        add(root, this.all.total);
        for (let node = 1; isInverted && node < this.count; node++)
            if (this.self.has(node))
                root.leaves.push(node);
        root.nodes = isInverted ? root.leaves : [0];
        return root;
    }

    /**
     * Children are made on first use, so that only the visible frames cost any work.
     * @param {Frame} frame
     */
    children(frame) {
        if (frame.children)
            return frame.children;
        /** @type {Map<number, Frame>} */
        const children = new Map();
        const childAt = (/** @type {number} */ node) => {
            const id = this.functionAt[node];
            let child = children.get(id);
            if (!child)
                children.set(id, child = Profile.frame(frame, this.functions[id]));
            return child;
        };
        frame.leaves.forEach((leaf, i) => {
            const node = frame.nodes[i];
            if (node) {
                const child = childAt(node);
                child.nodes.push(this.parent[node]);
                child.leaves.push(leaf);
                this.self.addTo(child, leaf);
            }
        });
        const own = frame.nodes[0], isInverted = frame.leaves.length > 0;
        for (let node = own + 1; !isInverted && node < this.end[own]; node = this.end[node]) {
            if (this.total.has(node)) {
                childAt(node).nodes.push(node);
                this.total.addTo(childAt(node), node);
            }
        }
        frame.children = [...children.values()].sort(
            (a, b) => isInverted && b.period - a.period || compare(a.func.short, b.func.short));
        let start = frame.start;
        for (const child of frame.children) {
            child.start = start;
            start += child.period;
        }
        return frame.children;
    }
}
