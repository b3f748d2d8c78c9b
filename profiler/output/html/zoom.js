// Which part of the graph is shown, and stepping through the search's matches.
//
// The upright and the inverted graph each keep a zoom of their own in the address, as
// HASH.HASH*REPEATS.HASH[:FIRST:LAST]/STEM: the functions on the way to the frame, the range of its
// children if only some thin ones are shown, and the stem of its name.
/* global Profile, afterSearch, byId, change, chosen, findFunction, frameAtPlace, functionsTo, grouped,
    hashOf, hooks, nameOf, notice, placesOf, profile, setPressed, stemOf, tokenOf, view, whenChanged */
/* exported isInverted, root, steppedTo, stepThroughMatches, zoom, zoomOut, zoomed, zoomedRun */
'use strict';

/** A match is shown at no less than this share of the graph's width. */
const LEAST_MATCH_SHARE = 0.1;

let isInverted = false;
let root = Profile.frame(null, profile.all), zoomed = root;
/** @type {Frame[]} If not empty, the only children of `zoomed` that are shown. */
let zoomedRun = [];
/** @type {Frame?} The match that the reader has stepped to. */
let steppedTo = null;
/** @type {Place[]?} Found on first use. */
let matchPlaces = null;

const zoomField = () => isInverted ? 'invertedZoom' : 'zoom';

/** @param {Frame} frame @param {Frame[]} run */
function zoomText(frame, run = []) {
    const parts = [];
    for (let at = frame, repeats = 1; at.parent; at = at.parent, repeats++) {
        if (at.parent.func !== at.func) {
            parts.push(hashOf(at.func.name) + (repeats > 1 ? `*${repeats}` : ''));
            repeats = 0;
        }
    }
    const ends = run.length > 0 ? [run[0], run[run.length - 1]] : [];
    return [parts.reverse().join('.'), ...ends.map(({func}) => hashOf(func.name))].join(':') +
        (frame.parent ? `/${stemOf(frame.func.name)}` : '');
}

/** @param {Frame} frame @param {string} hash */
function childIndex(frame, hash) {
    return profile.children(frame).findIndex(({func}) => hashOf(func.name) === hash);
}

/**
 * Goes as far along a path as this graph allows.
 * @param {string[][]} path Hashes and repeats.
 */
function followPath(path) {
    let frame = root;
    for (const [hash, repeats = '1'] of path) {
        for (let left = Number(repeats) || 1; left > 0; left--) {
            const child = profile.children(frame)[childIndex(frame, hash)];
            if (!child)
                return {frame, isExact: false};
            frame = child;
        }
    }
    return {frame, isExact: true};
}

/**
 * The frame of a function that is reached most like a path.
 * @param {Func} func @param {string[][]} path
 */
function mostAlike(func, path) {
    const hashes = new Set(path.map(([hash]) => hash));
    let best = null, most = -1;
    for (const place of placesOf(other => other === func, isInverted)) {
        const shared = new Set(functionsTo(place).filter(({name}) => hashes.has(hashOf(name)))).size;
        if (shared > most)
            [best, most] = [place, shared];
    }
    return best && frameAtPlace(root, best);
}

function findZoom() {
    const [, way, stem] = /^([^/]*)\/?([^]*)$/.exec(view.get(zoomField())) || [];
    const [hashes, ...ends] = way.split(':');
    const path = hashes.split('.').filter(Boolean).map(part => part.split('*'));
    const {frame, isExact} = followPath(path);
    const func = isExact ? null : findFunction(`${path[path.length - 1][0]}/${stem}`);
    const elsewhere = func && mostAlike(func, path);
    zoomed = elsewhere || frame;
    const range = isExact ? ends.slice(0, 2).map(hash => childIndex(frame, hash)) : [];
    zoomedRun = range.length === 2 && !range.includes(-1)
        ? profile.children(frame).slice(Math.min(...range), Math.max(...range) + 1) : [];
    notice('zoom', isExact ? '' : `The zoomed stack${stem ? ` to “${stem}”` : ''} has no samples here, so this is ${
        elsewhere ? 'the most similar one' : frame === root ? 'the whole graph' : `its part up to “${nameOf(frame.func)}”`}.`);
    byId('reset').setAttribute('aria-disabled', `${!view.get(zoomField())}`);
}

/** @param {Frame} frame @param {Frame[]} run Some of its children, to show only those. */
function zoom(frame, run = []) {
    const choice = frame.parent && run.length === 0 ? tokenOf(frame.func) : view.get('function');
    change({[zoomField()]: zoomText(frame, run), function: choice, match: ''});
}

function zoomOut() {
    zoom(zoomedRun.length > 0 ? zoomed : zoomed.parent || root);
}

/** @param {boolean} inverted */
function setInverted(inverted) {
    if (inverted !== isInverted)
        change({inverted: inverted ? '1' : '', match: ''});
}

function everyMatch() {
    return matchPlaces = matchPlaces || placesOf(({isMatch}) => isMatch, isInverted);
}

function findMatch() {
    const number = Number(view.get('match')), place = number > 0 && everyMatch()[number - 1];
    steppedTo = place ? frameAtPlace(root, place) : null;
    byId('match').textContent = place ? `${grouped(number)} of ${grouped(everyMatch().length)}` : '';
}

/**
 * Goes to the next lighter match, or heavier, and zooms no further than it must.
 * @param {number} step
 */
function stepToMatch(step) {
    const {length} = everyMatch(), now = steppedTo ? Number(view.get('match')) - 1 : step > 0 ? -1 : 0;
    if (length === 0)
        return;
    const index = (now + step + length) % length, frame = frameAtPlace(root, everyMatch()[index]);
    let around = frame;
    while (around.parent && frame.period >= LEAST_MATCH_SHARE * around.parent.period)
        around = around.parent;
    change({match: `${index + 1}`, [zoomField()]: zoomText(around), function: tokenOf(frame.func)}, 'stepping');
}

const stepThroughMatches = (/** @type {number} */ step) => afterSearch(() => stepToMatch(step));

/** Zooms to the chosen function's heaviest frame; or from one of its frames, to the next. */
function zoomToChosen() {
    /** @type {Func[]} */
    const way = [];
    for (let frame = zoomed; frame.parent; frame = frame.parent)
        way[frame.depth - 1] = frame.func;
    const places = placesOf(func => func === chosen, isInverted);
    const now = zoomed.func !== chosen ? -1
        : places.findIndex(place => functionsTo(place).every((func, depth) => func === way[depth]));
    if (places.length > 0)
        zoom(frameAtPlace(root, places[(now + 1) % places.length]));
}

byId('locate').onclick = zoomToChosen;
byId('upright').onclick = () => setInverted(false);
byId('inverted').onclick = () => setInverted(true);
byId('reset').onclick = () => zoom(root);
byId('previous').onclick = () => stepThroughMatches(-1);
byId('next').onclick = () => stepThroughMatches(1);
hooks.keys.push(
    {key: 'n', help: 'Step to the next match', run: () => stepThroughMatches(1)},
    {key: 'N', help: 'Step to the previous match', run: () => stepThroughMatches(-1)},
    {key: 'z', help: 'Zoom to the chosen function; again for its next frame', run: zoomToChosen},
    {key: 'Backspace', help: 'Zoom out one level', run: zoomOut},
    {key: '0', help: 'Zoom out fully', run: () => zoom(root)},
    {key: 'i', help: 'Invert the graph', run: () => setInverted(!isInverted)});

whenChanged(['weights', 'inverted'], () => {
    isInverted = view.get('inverted') === '1';
    root = profile.root(isInverted);
    setPressed('upright', !isInverted);
    setPressed('inverted', isInverted);
}, 'root');
whenChanged(['root', 'zoom', 'invertedZoom'], findZoom, 'zoomed');
whenChanged(['root', 'matches'], () => matchPlaces = null);
whenChanged(['root', 'matches', 'match'], findMatch);
