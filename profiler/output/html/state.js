// The view: all that the reader has chosen, as fields of text in the address's fragment. Controls
// only call change(), and the page is drawn only from the view, so Back, a reload and a sent link
// show what a click did. A field is '' by default, and may hold anything that a link can.
/* global byId, element */
/* exported change, data, endGesture, followAddress, notice, redraw, toggle, view, whenChanged */
'use strict';

/** @type {Data} */
const data = JSON.parse(byId('data').textContent || '');

/** Browsers refuse a page that writes its address more than about ten times a second. */
const ADDRESS_DELAY_MS = 150;

let fields = new URLSearchParams();
const view = {get: (/** @type {string} */ name) => fields.get(name) || ''};

/** @type {{inputs: string[], run: () => void, result?: string}[]} */
const steps = [];
let lastGesture = '', addressTimer = 0;

/**
 * Adds a step of drawing. It runs at the start, and whenever one of its inputs has changed: a field,
 * or the result of an earlier step.
 * @param {string[]} inputs @param {() => void} run @param {string} [result]
 */
function whenChanged(inputs, run, result) {
    steps.push({inputs, run, result});
}

/**
 * Runs the steps that depend on these inputs.
 * @param {string[]} names
 */
function redraw(...names) {
    const changed = new Set(names);
    for (const {inputs, run, result} of steps) {
        if (inputs.some(input => changed.has(input))) {
            run();
            if (result)
                changed.add(result);
        }
    }
}

/**
 * Returns whether anything changed.
 * @param {URLSearchParams} next
 */
function showView(next) {
    const changed = [...new Set([...fields.keys(), ...next.keys()])].filter(
        name => fields.get(name) !== next.get(name));
    fields = next;
    redraw(...changed.filter(name => !steps.some(({result}) => result === name)));
    return changed.length > 0;
}

/** @param {URLSearchParams} shown @param {'pushState'|'replaceState'} method */
function writeAddress(shown, method) {
    clearTimeout(addressTimer);
    addressTimer = 0;
    const address = new URL(location.href);
    address.hash = shown.toString().replace(/%2F|%3A|%2C/g, decodeURIComponent);
    try {
        history[method](null, '', address);
    } catch (error) {
        // A page in a sandboxed frame has no address of its own, and is still of use.
    }
}

/**
 * Changes the view and adds it to the history. Successive changes of one gesture, such as typing
 * or dragging, share an entry.
 * @param {Record<string, string>} changes
 */
function change(changes, gesture = '') {
    const last = fields, next = new URLSearchParams(fields);
    for (const [name, value] of Object.entries(changes)) {
        if (value)
            next.set(name, value);
        else
            next.delete(name);
    }
    if (!showView(next))
        return;
    if (gesture && gesture === lastGesture) {
        addressTimer = addressTimer ||
            setTimeout(() => writeAddress(fields, 'replaceState'), ADDRESS_DELAY_MS);
        return;
    }
    if (addressTimer)
        writeAddress(last, 'replaceState');
    writeAddress(next, 'pushState');
    lastGesture = gesture;
}

function endGesture() {
    if (addressTimer)
        writeAddress(fields, 'replaceState');
    lastGesture = '';
}

/** @param {string} name */
function toggle(name, on = '1') {
    change({[name]: view.get(name) === on ? '' : on});
}

function followAddress() {
    const inAddress = () => new URLSearchParams(location.hash.slice(1));
    fields = inAddress();
    steps.forEach(({run}) => run());
    addEventListener('popstate', () => {
        clearTimeout(addressTimer);
        addressTimer = 0;
        lastGesture = '';
        showView(inAddress());
    });
    addEventListener('blur', endGesture); // the reader may be about to copy the address
}

/** @type {Map<string, string>} */
const notices = new Map();

/**
 * Says how the page differs from what a field asks for. Empty text takes that back.
 * @param {string} field @param {string} text
 */
function notice(field, text) {
    if ((notices.get(field) || '') === text)
        return;
    notices.set(field, text);
    byId('notices').replaceChildren(
        ...[...notices.values()].filter(Boolean).map(line => element('div', '', line)));
}
