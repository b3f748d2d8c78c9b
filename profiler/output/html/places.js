// Where functions are in the graph. This works on the profile's nodes, since frames exist only once
// they have been drawn.
/* global profile */
/* exported frameAtPlace, functionsTo, matchFinder, placesOf */
'use strict';

/**
 * @typedef {{node: number, leaf: number, period: number}} Place
 *     In the upright graph leaf is 0. In the inverted one, the place is reached by going from the
 *     leaf, through its callers, to the node.
 */

/** @param {boolean[]} isWanted By function. @returns {Place[]} */
function uprightPlaces(isWanted) {
    const places = [], {functionAt, isOutermost, total} = profile;
    for (let node = 1; node < profile.count; node++)
        if (isWanted[functionAt[node]] && isOutermost[node] && total.has(node))
            places.push({node, leaf: 0, period: total.period[node]});
    return places;
}

/** @param {boolean[]} isWanted By function. @returns {Place[]} */
function invertedPlaces(isWanted) {
    /** @type {Map<number, Place>} By a 52-bit hash of the functions that lead there. */
    const places = new Map();
    const {functionAt, parent, self} = profile;
    for (let leaf = 1; leaf < profile.count; leaf++) {
        for (let node = self.has(leaf) ? leaf : 0, low = 1, high = 1; node; node = parent[node]) {
            const id = functionAt[node];
            low = Math.imul(low ^ low >>> 15 ^ id, 0x85ebca6b) + 1;
            high = Math.imul(high ^ high >>> 13 ^ id, 0xc2b2ae35) + 1;
            if (isWanted[id]) {
                const key = (high >>> 12) * 2 ** 32 + (low >>> 0);
                const place = places.get(key) || {node, leaf, period: 0};
                place.period += self.period[leaf];
                places.set(key, place);
                break;
            }
        }
    }
    return [...places.values()];
}

/**
 * The places of some functions, heaviest first. Recursion adds no place. In the inverted graph,
 * which may have a frame for every call of every stack, a stack gives only its innermost place.
 * @param {(func: Func) => boolean} wants @param {boolean} inverted
 */
function placesOf(wants, inverted) {
    return (inverted ? invertedPlaces : uprightPlaces)(profile.functions.map(wants))
        .sort((a, b) => b.period - a.period);
}

/**
 * The functions on the way from the graph's root to a place.
 * @param {Place} place
 */
function functionsTo({node, leaf}) {
    const functions = [], stop = leaf ? profile.parent[node] : 0;
    for (let at = leaf || node; at !== stop; at = profile.parent[at])
        functions.push(profile.functions[profile.functionAt[at]]);
    return leaf ? functions : functions.reverse();
}

/** @param {Frame} root @param {Place} place */
function frameAtPlace(root, place) {
    return functionsTo(place).reduce(
        (frame, func) => profile.children(frame).find(child => child.func === func) || frame, root);
}

/**
 * Returns a test of whether a frame, or any frame that stems from it, matches the search.
 * @param {boolean} inverted @returns {(frame: Frame) => boolean}
 */
function matchFinder(inverted) {
    const {count, functionAt, functions, parent, total} = profile, holds = new Uint8Array(count);
    for (let node = 1; inverted && node < count; node++)
        holds[node] = functions[functionAt[node]].isMatch ? 1 : holds[parent[node]];
    for (let node = count - 1; !inverted && node > 0; node--)
        if (holds[node] || (functions[functionAt[node]].isMatch && total.has(node)))
            holds[node] = holds[parent[node]] = 1;
    return frame => frame.func.isMatch || frame.nodes.some(node => holds[node]);
}
