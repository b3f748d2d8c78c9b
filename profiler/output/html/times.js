// When the samples were taken: each call path's weight, in slices of time of equal length.
/* global DIGITS */
/* exported Times */
'use strict';

/**
 * Times are in nanoseconds. `from` and `until` are the --time that the page was made with.
 * `stepsInDoubling` is 0 unless the periods are rounded.
 * @typedef {{from: number, until: number, sliceLength: number, firstSlice: number,
 *     sliceCount: number, entries: number, stepsInDoubling: number, paths: string}} TimelineData
 * @typedef {{start: number, end: number}} Slices The end is not included.
 */

/** Reads the Exp-Golomb codes of html_timeline.c. */
class Codes {
    /** @param {string} text */
    constructor(text) {
        const values = new Uint8Array(128);
        [...DIGITS].forEach((digit, value) => values[digit.charCodeAt(0)] = value);
        this.values = values;
        this.text = text;
        this.at = 0;
        this.buffer = 0; // its lowest `count` bits are unread, and the rest are 0
        this.count = 0;
    }

    refill() {
        for (; this.count <= 24; this.count += 6)
            this.buffer = this.buffer << 6 | this.values[this.text.charCodeAt(this.at++) & 127];
    }

    /** @param {number} count */
    bits(count) {
        let value = 0;
        for (let taken = 0; count > 0; count -= taken) {
            this.refill();
            taken = Math.min(count, 24);
            this.count -= taken;
            value = value * (1 << taken) + (this.buffer >>> this.count);
            this.buffer &= (1 << this.count) - 1;
        }
        return value;
    }

    /** @param {number} order */
    next(order) {
        let zeros = 0;
        for (this.refill(); this.buffer === 0 && zeros < 64; this.refill()) {
            zeros += this.count;
            this.count = 0;
        }
        const length = 32 - Math.clz32(this.buffer);
        zeros += this.count - length;
        this.count = length;
        return (this.bits(zeros + 1) - 1) * POWERS_OF_TWO[order] + this.bits(order);
    }

    /** @param {Float64Array} values @param {number} count */
    column(values, count) {
        const order = this.next(0) - 1;
        for (let i = 0; i < count; i++)
            values[i] = order < 0 ? 0 : this.next(order);
    }
}

const POWERS_OF_TWO = Float64Array.from({length: 64}, (_, power) => 2 ** power);

/** Slices are numbered from the start of the recording, as in profile/timeline.h. */
class Times {
    /** @param {TimelineData} data @param {Path[]} paths */
    constructor(data, paths) {
        this.data = data;
        this.paths = paths;
        /** @type {Slices} */
        this.whole = {start: data.firstSlice, end: data.firstSlice + data.sliceCount};
        /** For each path and one more, its first entry in the three arrays below. */
        this.firstOf = new Uint32Array(paths.length + 1);
        /** Counted from the first slice that has a sample. */
        this.slice = new Uint16Array(data.entries);
        this.samples = new Uint32Array(data.entries);
        this.period = new Float64Array(data.entries);

        const codes = new Codes(data.paths), values = new Float64Array(data.sliceCount);
        const {stepsInDoubling} = data, slicePeriods = new Float64Array(data.sliceCount);
        if (stepsInDoubling)
            codes.column(slicePeriods, data.sliceCount);
        for (let path = 0; path < paths.length; path++) {
            const first = this.firstOf[path], count = codes.next(0) + 1;
            const mean = paths[path].period / paths[path].samples;
            this.firstOf[path + 1] = first + count;
            codes.column(values, count);
            for (let i = 0, slice = -1; i < count; i++)
                this.slice[first + i] = slice += values[i] + 1;
            codes.column(values, count);
            for (let i = 0; i < count; i++)
                this.samples[first + i] = values[i] + 1;
            codes.column(values, count);
            for (let i = 0; i < count; i++) {
                const half = Math.ceil(values[i] / 2), away = 2 * half > values[i] ? -half : half;
                this.period[first + i] = stepsInDoubling
                    ? mean * this.samples[first + i] * Math.exp(Math.LN2 * away / stepsInDoubling)
                    : Math.floor(mean) * this.samples[first + i] + away;
            }
        }
        if (stepsInDoubling)
            this.scaleTo(slicePeriods);
    }

    /**
     * Makes the rounded periods of each slice add up to its exact one. Each is within half a step
     * before, and so within a step after.
     * @param {Float64Array} slicePeriods
     */
    scaleTo(slicePeriods) {
        const {slice, period} = this, sums = new Float64Array(slicePeriods.length);
        for (let i = 0; i < period.length; i++) {
            period[i] = period[i] < 0.5 ? 0 : period[i];
            sums[slice[i]] += period[i];
        }
        for (let i = 0; i < period.length; i++)
            period[i] *= slicePeriods[slice[i]] / (sums[slice[i]] || 1);
    }

    /**
     * Each path's weight in those slices.
     * @param {Slices} slices @returns {Weight[]}
     */
    weights(slices) {
        const start = slices.start - this.whole.start, end = slices.end - this.whole.start;
        return this.paths.map((_, path) => {
            let samples = 0, period = 0;
            for (let i = this.firstOf[path]; i < this.firstOf[path + 1] && this.slice[i] < end; i++) {
                if (this.slice[i] >= start) {
                    samples += this.samples[i];
                    period += this.period[i];
                }
            }
            return {samples, period};
        });
    }

    /**
     * Sums the periods in each column of each lane.
     * @param {Columns} columns @param {number} laneCount
     * @param {(path: Path) => number} laneOf Negative for a path that is in none.
     */
    activity({start, width, count}, laneCount, laneOf) {
        const lanes = Array.from({length: laneCount}, () => new Float64Array(count));
        const columnOf = Int16Array.from({length: this.data.sliceCount},
            (_, slice) => Math.floor((this.whole.start + slice - start) / width));
        for (let path = 0; path < this.paths.length; path++) {
            const number = laneOf(this.paths[path]), lane = number < 0 ? null : lanes[number];
            for (let i = this.firstOf[path]; lane && i < this.firstOf[path + 1]; i++) {
                const column = columnOf[this.slice[i]];
                if (column >= 0 && column < count)
                    lane[column] += this.period[i];
            }
        }
        return lanes;
    }

    /**
     * When a slice begins. The page's own --time may cut the first and the last.
     * @param {number} slice
     */
    timeOf(slice) {
        const {from, until, sliceLength} = this.data;
        return Math.min(Math.max(slice * sliceLength, from), until);
    }

    /**
     * The same, in seconds as --time takes them.
     * @param {number} slice
     */
    seconds(slice) {
        const time = this.timeOf(slice);
        return `${Math.floor(time / 1e9)}.${`${time % 1e9}`.padStart(9, '0')}`.replace(/\.?0*$/, '');
    }

    /**
     * The value of --time that keeps exactly those slices.
     * @param {Slices} slices
     */
    option({start, end}) {
        return `${this.seconds(start)},${this.seconds(end)}`;
    }

    /**
     * The fewest slices that cover a value of --time. Returns null if it is not one, or covers none.
     * @param {string} text @returns {Slices?}
     */
    parse(text) {
        const ends = text.replace(/^\s*--time[ =]/, '').split(',');
        const [from, until] = ends.map(
            (end, i) => end.trim() ? Math.round(1e9 * Number(end)) : i ? Infinity : 0);
        const start = Math.max(Math.floor(from / this.data.sliceLength), this.whole.start);
        const end = Math.min(Math.ceil(until / this.data.sliceLength), this.whole.end);
        return ends.length === 2 && from < until && start < end ? {start, end} : null;
    }
}
