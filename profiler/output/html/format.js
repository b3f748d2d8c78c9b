// Making elements and wording numbers. Names are untrusted text, so they reach the page only as
// text nodes and through fillText.
/* global profile */
/* exported baseName, briefAmount, byId, counted, describe, element, grouped, inUnits, percent,
    setPressed */
'use strict';

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} tag @param {string} className @param {(string|Node)[]} content */
function element(tag, className, ...content) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...content);
    return made;
}

/** @param {string} id @param {boolean} isPressed */
function setPressed(id, isPressed) {
    byId(id).setAttribute('aria-pressed', `${isPressed}`);
}

const grouped = new Intl.NumberFormat('en-US').format;
const brief = new Intl.NumberFormat('en-US', {notation: 'compact', maximumSignificantDigits: 3}).format;
const baseName = (/** @type {string} */ path) => path.slice(path.lastIndexOf('/') + 1);

/** @param {number} count @param {string} noun */
function counted(count, noun) {
    return `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} part */
function percent(part, whole = profile.all.total.period) {
    const share = whole ? 100 * part / whole : 0;
    return share > 0 && share < 0.005 ? '<0.01%' : `${share.toFixed(2)}%`;
}

const TIMES = ['ns', 'µs', 'ms', 's'];
/** For each unit that has larger ones: the ratio from one to the next, and their names. */
const SCALES = new Map([
    ['nanoseconds', {ratio: 1000, names: TIMES}],
    ['microseconds', {ratio: 1000, names: TIMES.slice(1)}],
    ['milliseconds', {ratio: 1000, names: TIMES.slice(2)}],
    ['bytes', {ratio: 1024, names: ['bytes', 'KiB', 'MiB', 'GiB', 'TiB']}],
]);

/**
 * To three digits, such as "158 ms".
 * @param {number} period
 */
function inUnits(period) {
    const {name, unit} = profile.event, scale = SCALES.get(unit);
    if (!scale)
        return `${brief(period)} ${unit === 'count' ? name : unit}`;
    let step = 0;
    for (; Math.round(Math.abs(period)) >= scale.ratio && step + 1 < scale.names.length; step++)
        period /= scale.ratio;
    return `${grouped(Number(period.toPrecision(3)))} ${scale.names[step]}`;
}

/**
 * For a narrow column: without the unit, unless that is part of the number's size.
 * @param {number} period
 */
function briefAmount(period) {
    return SCALES.has(profile.event.unit) ? inUnits(period) : period < 1e5 ? grouped(Math.round(period)) : brief(period);
}

/**
 * Such as "632 samples, 158 ms".
 * @param {Weight} weight
 */
function describe({samples, period}) {
    const count = counted(Math.round(samples), 'sample');
    const isCount = samples === period && (period === 0 || !SCALES.has(profile.event.unit));
    return isCount ? count : `${count}, ${inUnits(period)}`;
}
