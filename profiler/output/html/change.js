// The numbers of a page that compares two recordings: how each function, call and frame changed.
/* global Noise, Weights, numbersIn */
/* exported Comparison */
'use strict';

/**
 * @typedef {{knowsNoise: boolean, leastSamples: number, drift: number, unevenness: string,
 *     sides: {name: string, unit: string, samples: number, period: number}[]}} ComparisonData
 * @typedef {{periods: number[], shares: number[], points: number, noise: number, direction: number}} Shift
 *     Shares are in percent. The direction is 1 or -1, or 0 within the noise, which is NaN if unknown.
 * @typedef {{func: Func, measure: 'self'|'total', shift: Shift}} Finding
 */

const UNEVENNESS_UNIT = 2 ** -20;
/** In percentage points, as in flame.c: what counts as a change where the noise is unknown. */
const LEAST_CHANGE = 0.5, ROUNDING = 1e-9;
/** @type {('self'|'total')[]} */
const MEASURES = ['self', 'total'];

class Comparison {
    /**
     * @param {Profile} profile It has the paths of both sides. @param {ComparisonData} facts
     * @param {number[]} sideOfThread 0 for before, and 1 for after.
     * @param {boolean[]} keepsThread
     */
    constructor(profile, facts, sideOfThread, keepsThread) {
        this.profile = profile;
        /** @param {Weight[]} weights @param {boolean[]} keeps @returns {Profile} */
        const weighed = (weights, keeps) => {
            const functions = profile.functions.map(func => ({...func}));
            const copy = Object.assign(Object.create(profile), {functions, all: functions[profile.all.id],
                self: new Weights(profile.count), total: new Weights(profile.count)});
            copy.weigh(weights, keeps);
            return copy;
        };
        const {next} = numbersIn(facts.unevenness);
        const withSquares = profile.paths.map(({samples, period}) =>
            ({period, samples: (1 + next() * UNEVENNESS_UNIT) * period * period / (samples || 1)}));
        /** In these two, a weight's `samples` is the sum of the squares of its periods. */
        this.sides = [0, 1].map(side =>
            weighed(withSquares, keepsThread.map((keeps, i) => keeps && sideOfThread[i] === side)));
        this.samples = [0, 0];
        for (const {thread, samples} of profile.paths)
            this.samples[sideOfThread[thread]] += keepsThread[thread] ? samples : 0;
        this.wholes = this.sides.map(side => side.all.total.period);
        this.hasBothSides = this.wholes.every(period => period > 0);
        this.noise = facts.knowsNoise && this.hasBothSides && Math.min(...this.samples) >= facts.leastSamples
            ? new Noise(Comparison.subset(this.sides.map(side => side.all.total)), facts.drift) : null;

        // Shares of the very same samples are one test. Sums of arbitrary marks tell which those are.
        let seed = 1;
        const marks = profile.paths.map(() => ({samples: seed = seed * 48271 % 2147483647, period: 0}));
        this.spreads = this.sumSpreads(weighed(marks, keepsThread));
        this.shifts = profile.functions.map(({id}) => {
            const [self, total] = MEASURES.map(measure => this.shift(
                this.sides.map(side => side.functions[id][measure]), this.spreads.ofFunction[id][measure]));
            return {self, total};
        });
        /** @type {WeakMap<Frame, Shift>} */
        this.frameShifts = new WeakMap();
    }

    /** @param {Weight[]} weights @returns {Subset} */
    static subset(weights) {
        return weights.map(({period, samples}) => ({period, squares: samples}));
    }

    /** @param {Profile} marked */
    sumSpreads({functions}) {
        const {noise, profile, sides: [before, after]} = this, sums = {self: 0, total: 0};
        /** @type {Map<number, 'self'|'total'>} Which sum each test is in. */
        const tests = new Map();
        for (const measure of MEASURES) {
            for (const {id, [measure]: {samples: mark}} of functions.slice(0, -1)) {
                if (noise && !tests.has(mark))
                    sums[measure] += noise.spread(before.functions[id][measure].period, after.functions[id][measure].period);
                tests.set(mark, tests.get(mark) || measure);
            }
        }
        let frames = 0;
        const [a, b] = [before.total.period, after.total.period];
        for (let node = 1; noise && node < profile.count; node++)
            if (a[node] !== a[profile.parent[node]] || b[node] !== b[profile.parent[node]])
                frames += noise.spread(a[node], b[node]);
        const sumFor = (/** @type {Weight} */ {samples: mark}) => sums[tests.get(mark) || 'total'];
        return {...sums, frames, ofFunction: functions.map(func => ({self: sumFor(func.self), total: sumFor(func.total)}))};
    }

    /** @param {Weight[]} weights Of the two sides. @param {number} spreads @returns {Shift} */
    shift(weights, spreads) {
        const periods = weights.map(({period}) => period);
        const shares = periods.map((period, side) => 100 * period / this.wholes[side] || 0);
        const points = shares[1] - shares[0];
        const noise = this.noise ? this.noise.of(Comparison.subset(weights), spreads) : NaN;
        const isChange = this.hasBothSides && Math.abs(points) > (this.noise ? noise : LEAST_CHANGE) + ROUNDING;
        return {periods, shares, points, noise, direction: isChange ? Math.sign(points) : 0};
    }

    /**
     * The inverted graph's frames are made only when shown, so they cannot be counted. They are
     * allowed for as the upright graph's and the functions' selves together.
     * @param {Frame} frame
     */
    ofFrame(frame) {
        const shift = this.frameShifts.get(frame) || this.shift(this.sides.map(side => side.weightOf(frame)),
            this.spreads.frames + (frame.leaves.length > 0 ? this.spreads.self : 0));
        this.frameShifts.set(frame, shift);
        return shift;
    }

    /**
     * The callers and the callees of either side, with the function's self as a call to `all`.
     * @param {Func} func
     */
    calls(func) {
        /** @type {Map<number, Weight[]>[]} */
        const lists = [new Map(), new Map()];
        this.sides.forEach((side, sideNumber) => {
            const own = side.functions[func.id], found = side.calls(own);
            found[1].push({func: side.all, ...own.self});
            found.forEach((calls, list) => calls.filter(({period}) => period > 0).forEach(call => {
                const weights = lists[list].get(call.func.id) || this.sides.map(() => ({samples: 0, period: 0}));
                weights[sideNumber] = call;
                lists[list].set(call.func.id, weights);
            }));
        });
        return lists.map((list, isCallees) => [...list].map(([id, weights]) => ({
            func: this.profile.functions[id],
            shift: isCallees && id === this.profile.all.id ? this.shifts[func.id].self : this.shift(weights, this.spreads.total),
        })));
    }

    /**
     * Whether a function further out has the very same totals. A label and its fibers' function do,
     * though the frames between them are shared with other fibers.
     * @param {number} node
     */
    repeatsAncestor(node) {
        const {profile, shifts} = this, [before, after] = shifts[profile.functionAt[node]].total.periods;
        for (let outer = profile.parent[node]; outer > 0; outer = profile.parent[outer]) {
            const {periods} = shifts[profile.functionAt[outer]].total;
            if (periods[0] === before && periods[1] === after)
                return true;
        }
        return false;
    }

    /**
     * What moved in one direction, most first: each function whose self did, and each whose total
     * did where its callers' did not, or far less. A new function is so named, and not all that it calls.
     * @param {number} direction @returns {Finding[]}
     */
    findings(direction) {
        const {profile, shifts, sides, wholes} = this, points = new Float64Array(shifts.length);
        for (let node = 1; node < profile.count; node++) {
            const id = profile.functionAt[node], caller = shifts[profile.functionAt[profile.parent[node]]].total;
            const followsCaller = caller.direction === direction && caller.points / shifts[id].total.points >= 0.5;
            if (profile.isOutermost[node] && shifts[id].total.direction === direction && !followsCaller && !this.repeatsAncestor(node))
                points[id] += 100 * (sides[1].total.period[node] / wholes[1] - sides[0].total.period[node] / wholes[0]);
        }
        return profile.functions.flatMap(func => {
            const {self, total} = shifts[func.id];
            const startsIt = total.direction === direction && points[func.id] / total.points >= 0.5;
            const isOwn = self.direction === direction && !(startsIt && self.points / total.points < 0.5);
            const measure = MEASURES[isOwn ? 0 : 1];
            return isOwn || startsIt ? [{func, measure, shift: shifts[func.id][measure]}] : [];
        }).sort((a, b) => direction * (b.shift.points - a.shift.points) || b.measure.localeCompare(a.measure));
    }

    /** The smallest change, in points, that is beyond the noise in any function. */
    smallestVisible() {
        const {noise, spreads, shifts} = this;
        if (!noise)
            return NaN;
        const half = noise.all.map(({period, squares}) => ({period: period / 2, squares: squares / 2}));
        return Math.min(100, shifts.reduce((most, {self, total}) => Math.max(most, self.noise, total.noise),
            noise.of(half, Math.max(spreads.self, spreads.total))));
    }
}
