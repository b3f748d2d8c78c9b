// The timeline's charts: the weight over time of all the chosen samples, and of each thread or label.
/* global THREAD_FIELDS, change, counted, data, element, keepsThread, menu, profile */
/* exported columnsOf, duration, laneOfPlot, laneRows, roundUp, tickMarks, totalRow */
'use strict';

/** @typedef {Slices & {width: number, count: number}} Columns Each is `width` slices. */

const MOST_COLUMNS = 400, FEWEST_COLUMNS = 50, SAMPLES_A_COLUMN = 4;
const MOST_LANES = 40;

/** @type {WeakMap<Element, {name: string, periods: Float64Array}>} What each chart shows. */
const laneOfPlot = new WeakMap();

/**
 * The first of 1, 2, 5, 10... that is `least` or more.
 * @param {number} least
 */
function roundUp(least) {
    const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
    return power * ([1, 2, 5].find(step => step * power >= least) || 10);
}

/** @param {number} nanoseconds */
function duration(nanoseconds) {
    const step = [1e3, 1e6, 1e9].filter(limit => nanoseconds >= limit).length;
    return `${Number((nanoseconds / 1000 ** step).toPrecision(4))} ${['ns', 'µs', 'ms', 's'][step]}`;
}

/**
 * With few samples, thin columns would show only chance.
 * @param {Times} times @param {Slices} span What they must cover. @returns {Columns}
 */
function columnsOf({data: {sliceCount}}, span) {
    const slices = span.end - span.start, samples = profile.event.samples * slices / sliceCount;
    const width = roundUp(slices / Math.max(Math.min(samples / SAMPLES_A_COLUMN, MOST_COLUMNS), FEWEST_COLUMNS));
    const start = span.start - span.start % width, count = Math.ceil((span.end - start) / width);
    return {start, end: start + count * width, width, count};
}

/**
 * Any weight at all gets a visible bar.
 * @param {Float64Array} periods @param {number} top
 */
function bars(periods, top, className = '') {
    const path = document.createElementNS('http://www.w3.org/2000/svg', 'path');
    const heights = [...periods].map(period => period && Math.max(100 * period / top, 6));
    path.setAttribute('d', `M0 100${heights.map(height => `V${(100 - height).toFixed(1)}h1`).join('')}V100z`);
    path.setAttribute('class', className);
    return path;
}

/** @param {HTMLElement} name @param {Float64Array} periods @param {number} top @param {SVGElement[]} over */
function laneRow(name, periods, top, ...over) {
    const chart = document.createElementNS('http://www.w3.org/2000/svg', 'svg');
    chart.setAttribute('viewBox', `0 0 ${periods.length} 100`);
    chart.setAttribute('preserveAspectRatio', 'none');
    chart.append(bars(periods, top), ...over);
    const plot = element('div', 'plot', chart);
    laneOfPlot.set(plot, {name: name.textContent || '', periods});
    return element('div', 'lane', name, plot);
}

/**
 * The chosen thread's and label's samples, and among them those that the search matches.
 * @param {Times} times @param {Columns} columns
 */
function totalRow(times, columns) {
    const matches = new Uint8Array(profile.count);
    for (let node = 1; node < profile.count; node++)
        matches[node] = matches[profile.parent[node]] || +profile.functions[profile.functionAt[node]].isMatch;
    const [others, matched] = times.activity(columns, 2,
        ({thread, leaf}) => keepsThread[thread] ? matches[leaf] : -1);
    const periods = others.map((period, i) => period + matched[i]), top = Math.max(...periods);
    const name = element('span', '', keepsThread.every(Boolean) ? 'All samples' : 'Chosen samples');
    return laneRow(name, periods, top, bars(matched, top, 'matched'));
}

/**
 * A lane for each thread (0) or label (1), heaviest first and all to one scale, of the samples that
 * the other menu keeps.
 * @param {Times} times @param {Columns} columns @param {number} part
 */
function laneRows(times, columns, part) {
    const field = THREAD_FIELDS[part], other = menu(THREAD_FIELDS[1 - part]).value;
    const isKept = data.threads.map(entry => !other || entry[1 - part] === other);
    /** @type {Map<string, number>} */
    const weights = new Map();
    for (const {thread, period} of profile.paths) {
        const name = data.threads[thread][part];
        if (isKept[thread])
            weights.set(name, (weights.get(name) || 0) + period);
    }
    const names = [...weights].sort((a, b) => b[1] - a[1]).slice(0, MOST_LANES).map(([name]) => name);
    const laneOf = data.threads.map((entry, thread) => !isKept[thread] ? -1
        : names.includes(entry[part]) ? names.indexOf(entry[part]) : MOST_LANES);
    const lanes = times.activity(columns, Math.min(weights.size, MOST_LANES + 1),
        ({thread}) => laneOf[thread]);
    const topOf = (/** @type {Float64Array[]} */ some) => Math.max(...some.map(lane => Math.max(...lane)));
    const top = topOf(lanes.slice(0, MOST_LANES));
    return lanes.map((periods, i) => {
        if (i === MOST_LANES) // their sum may dwarf any one of them
            return laneRow(element('span', '', counted(weights.size - i, `other ${field}`)), periods,
                Math.max(top, topOf([periods])));
        const isChosen = menu(field).value === names[i];
        const button = Object.assign(element('button', '', names[i]), {title: names[i], tabIndex: -1,
            onclick: () => change({[field]: isChosen ? '' : names[i], match: ''})});
        button.setAttribute('aria-pressed', `${isChosen}`);
        return laneRow(button, periods, top);
    });
}

/** @param {Times} times @param {Columns} columns @param {number} room How many fit. */
function tickMarks({data: {sliceLength}}, {start, end}, room) {
    const step = roundUp(sliceLength * Math.max((end - start) / room, 1)), marks = [];
    const first = start * sliceLength, length = (end - start) * sliceLength;
    for (let time = Math.ceil(first / step) * step; time < first + length * (1 - 0.5 / room); time += step) {
        const mark = element('span', '', `${time / 1e9} s`);
        mark.style.left = `${100 * (time - first) / length}%`;
        marks.push(mark);
    }
    return marks;
}
