// The frame that the arrow keys move, and the status line that describes it.
/* global ROW, boxes, byId, choose, describe, graph, hooks, isInverted, nameOf, paint, percent,
    profile, root, shownPeriod, steppedTo, topOf, view, whenChanged, zoom, zoomed, zoomedRun */
/* exported cursor, factsOf, pressInGraph */
'use strict';

let cursor = root;

/**
 * The lines that describe a frame.
 * @param {Frame} frame
 */
function factsOf(frame) {
    const ofZoom = shownPeriod < root.period && frame.depth > zoomed.depth
        ? ` (${percent(frame.period, shownPeriod)} of the zoom)` : '';
    return [`${percent(frame.period)}${ofZoom} · ${describe(frame)}`,
        ...hooks.frameFacts.map(fact => fact(frame))].filter(Boolean);
}

function showStatus() {
    byId('status').textContent = cursor !== root ? [...factsOf(cursor), nameOf(cursor.func)].join(' · ')
        : view.get('search') ? 'A bar marks a match within thin frames, and an arrowhead one out of sight. Press n for the next.'
        : 'Click a frame to zoom, or use the arrow keys and Enter. Press ? for all keys.';
}

/** @param {Frame} frame */
function putCursor(frame) {
    cursor = frame;
    const y = topOf(frame.depth), room = Math.min(3 * ROW, graph.clientHeight / 3);
    graph.scrollTop += Math.min(y - room, 0) + Math.max(y + ROW + room - graph.clientHeight, 0);
    showStatus();
}

/** Scrolls so that the zoomed frame's callees get the most room. */
function scrollToZoom() {
    const y = topOf(zoomed.depth), callers = Math.min(4, Math.floor(graph.clientHeight / ROW / 5));
    graph.scrollTop += isInverted ? y - callers * ROW : y + (callers + 1) * ROW - graph.clientHeight;
    cursor = zoomed;
}

/** @param {Frame} frame */
function shownChildren(frame) {
    return frame.depth < zoomed.depth ? [boxes[frame.depth + 1][0].frame]
        : frame === zoomed && zoomedRun.length > 0 ? zoomedRun : profile.children(frame);
}

/**
 * The frame to which an arrow key moves. Left and right also reach siblings too thin to draw.
 * @param {string} key @returns {Frame?}
 */
function neighbour(key) {
    if (key === 'ArrowUp' || key === 'ArrowDown')
        return (key === 'ArrowUp') === isInverted ? cursor.parent : shownChildren(cursor).reduce(
            (/** @type {Frame?} */ a, b) => a && a.period >= b.period ? a : b, null);
    if (!cursor.parent)
        return null;
    const step = key === 'ArrowLeft' ? -1 : 1, siblings = shownChildren(cursor.parent);
    const row = (boxes[cursor.depth] || []).flatMap(({frame, run}) => run.length > 0 ? run : [frame]);
    return siblings[siblings.indexOf(cursor) + step] ||
        (row.includes(cursor) ? row[row.indexOf(cursor) + step] : null);
}

/**
 * Returns whether the key means anything in the graph.
 * @param {string} key
 */
function pressInGraph(key) {
    if (key === 'Enter') {
        zoom(cursor);
    } else if (key.startsWith('Arrow')) {
        graph.focus();
        putCursor(neighbour(key) || cursor);
        if (cursor !== root)
            choose(cursor.func, 'moving');
        paint();
    }
    return key === 'Enter' || key.startsWith('Arrow');
}

hooks.keys.push({key: 'g', help: 'Go to the graph', run: () => graph.focus()});
whenChanged(['zoomed'], scrollToZoom);
whenChanged(['zoomed', 'match', 'found'], () => {
    if (steppedTo && steppedTo.depth < boxes.length && steppedTo.start >= zoomed.start &&
        steppedTo.start < zoomed.start + zoomed.period)
        putCursor(steppedTo);
});
whenChanged(['zoomed', 'names', 'search'], showStatus);
