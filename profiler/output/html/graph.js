// Laying out and painting the flame graph. The canvas covers only the rows that are in sight.
/* global byId, chosen, colourOf, counted, cursor, fitted, hovered, inkOn, isInverted, matchFinder,
    nameOf, palette, profile, view, whenChanged, zoomed, zoomedRun */
/* exported ROW, boxAt, boxes, canvas, graph, layOut, paint, shownPeriod, topOf */
'use strict';

/**
 * @typedef {{frame: Frame, run: Frame[], x: number, width: number}} Box
 *     A frame; or, if `run` is not empty, those neighbouring children of it that are too thin to draw.
 */

const ROW = 19, MARGIN = 8, THINNEST = 1;
/** A run of thin frames is split at this share of the width, so that zooming to one gains much. */
const WIDEST_RUN = 1 / 8;

const graph = byId('graph'), canvas = /** @type {HTMLCanvasElement} */ (byId('canvas'));
/** @type {Box[][]} By depth. */
let boxes = [];
let laidOutHeight = 0;
/** The span of the weights that fills the graph's width, and the pixels for each unit of it. */
let shownStart = 0, shownPeriod = 0, pixelsPerUnit = 0;
/** @type {((frame: Frame) => boolean)?} Null unless there is a search. */
let holdsMatch = null;

const leftOf = (/** @type {Frame} */ frame) => MARGIN + (frame.start - shownStart) * pixelsPerUnit;
const isShown = (/** @type {Frame} */ frame) =>
    frame.start + frame.period > shownStart && frame.start < shownStart + shownPeriod;

/** @param {Box[]} below @param {number} widestRun */
function rowOn(below, widestRun) {
    /** @type {Box[]} */
    const row = [];
    for (const {frame} of below.filter(({run}) => run.length === 0)) {
        /** @type {Box?} */
        let thin = null;
        for (const child of frame === zoomed && zoomedRun.length > 0 ? zoomedRun : profile.children(frame)) {
            const x = leftOf(child), width = child.period * pixelsPerUnit;
            if (width >= THINNEST) {
                row.push({frame: child, run: [], x, width});
                thin = null;
            } else if (thin && thin.width < widestRun) {
                thin.run.push(child);
                thin.width += width;
            } else {
                row.push(thin = {frame, run: [child], x, width});
            }
        }
    }
    return row;
}

function layOut() {
    const width = graph.clientWidth - 2 * MARGIN, toBottom = graph.scrollHeight - graph.scrollTop;
    const below = toBottom <= graph.clientHeight + 1 ? 0 : toBottom - laidOutHeight;
    const shown = zoomedRun.length > 0 ? zoomedRun : [zoomed];
    shownStart = shown[0].start;
    shownPeriod = shown.reduce((sum, {period}) => sum + period, 0);
    pixelsPerUnit = width / shownPeriod;
    boxes = [];
    for (let frame = /** @type {Frame?} */ (zoomed); frame; frame = frame.parent)
        boxes.push([{frame, run: [], x: MARGIN, width}]);
    boxes.reverse();
    for (let row; shownPeriod > 0 && (row = rowOn(boxes[boxes.length - 1], WIDEST_RUN * width)).length > 0;)
        boxes.push(row);
    byId('extent').style.height = `${boxes.length * ROW + 2 * MARGIN}px`;
    laidOutHeight = graph.clientHeight;
    if (!isInverted) // the graph stands on its lower edge
        graph.scrollTop = graph.scrollHeight - laidOutHeight - below;
}

/**
 * Where a row is on the canvas.
 * @param {number} depth
 */
function topOf(depth) {
    const height = Math.max(boxes.length * ROW + 2 * MARGIN, graph.clientHeight);
    return (isInverted ? MARGIN + depth * ROW : height - MARGIN - (depth + 1) * ROW) - graph.scrollTop;
}

/** @param {number} x @param {number} y On the canvas. @returns {Box?} */
function boxAt(x, y) {
    const row = boxes[Math.floor((y - topOf(0)) / ROW) * (isInverted ? 1 : -1)] || [];
    // The pointer moves by whole pixels, so it would miss a box that is thinner than one.
    return row.find(box => x >= box.x && x < box.x + box.width) ||
        row.find(box => x >= box.x - 1 && x < box.x + box.width + 1) || null;
}

/**
 * @param {CanvasRenderingContext2D} pen @param {Box} box @param {number} y
 * @param {number} characterWidth
 */
function paintBox(pen, {frame, run, x, width}, y, characterWidth) {
    const {ink, dimmed, thin, match, faded} = palette(), isRun = run.length > 0;
    const isCaller = !isRun && frame.depth < zoomed.depth + (zoomedRun.length > 0 ? 1 : 0);
    pen.fillStyle = isRun ? thin : frame.func.isMatch ? match : holdsMatch ? dimmed : colourOf(frame);
    pen.globalAlpha = isCaller ? faded : 1;
    pen.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
    pen.globalAlpha = 1;
    const room = Math.floor((width - 7) / characterWidth);
    if (room < 3)
        return;
    const labels = isRun ? [counted(run.length, 'thin frame'), `${run.length} thin`, '…'] : [];
    pen.fillStyle = isCaller ? ink : inkOn(pen);
    pen.fillText(labels.find(({length}) => length <= room) || fitted(nameOf(frame.func), room),
        x + 4, y + 13, width - 6);
}

/**
 * A small arrowhead.
 * @param {CanvasRenderingContext2D} pen @param {number} x @param {number} y Its tip.
 * @param {number} right @param {number} down Its direction, each -1, 0 or 1.
 */
function paintArrow(pen, x, y, right, down) {
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(x - 6 * right - 5 * down, y - 6 * down - 5 * right);
    pen.lineTo(x - 6 * right + 5 * down, y - 6 * down + 5 * right);
    pen.fill();
}

/**
 * Marks the matches that colour alone would not show: a bar where one is thin, and an arrowhead at
 * the edge beyond which one lies.
 * @param {CanvasRenderingContext2D} pen @param {(frame: Frame) => boolean} holds
 * @param {number} width @param {number} height
 */
function markMatches(pen, holds, width, height) {
    const first = topOf(0), marked = new Set();
    pen.fillStyle = palette().mark;
    boxes.forEach((row, depth) => {
        const y = first + depth * (isInverted ? ROW : -ROW), beyond = y < 4 - ROW ? -1 : y > height - 4 ? 1 : 0;
        for (const {frame, run, x: left, width: wide} of row) {
            const middles = run.length > 0 ? run.filter(holds).map(leftOf)
                : frame.func.isMatch && (beyond || wide < 4) ? [left + wide / 2] : [];
            for (const x of middles.map(Math.round)) {
                const key = `${x} ${beyond ? 'beyond' : ''} ${beyond || depth}`;
                if (!marked.has(key) && beyond)
                    paintArrow(pen, x, beyond < 0 ? 1 : height - 1, 0, beyond);
                else if (!marked.has(key))
                    pen.fillRect(x - 1, y, 3, ROW - 1);
                marked.add(key);
            }
        }
        const caller = depth > 0 && depth <= zoomed.depth + 1 && !beyond && boxes[depth - 1][0].frame;
        const hidden = caller ? profile.children(caller).filter(child => !isShown(child) && holds(child)) : [];
        if (hidden.some(({start}) => start < shownStart))
            paintArrow(pen, 1, y + ROW / 2, -1, 0);
        if (hidden.some(({start}) => start > shownStart))
            paintArrow(pen, width - 1, y + ROW / 2, 1, 0);
    });
}

function paint() {
    const width = graph.clientWidth, height = graph.clientHeight;
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    const [across, down] = [width, height].map(size => Math.round(size * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down)
        Object.assign(canvas, {width: across, height: down});
    Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, width + 1, height + 1);
    pen.font = `11.5px ${getComputedStyle(graph).getPropertyValue('--mono')}`;
    pen.strokeStyle = palette().ink;
    pen.lineWidth = 1.5;
    const outline = (/** @type {number} */ x, /** @type {number} */ y, /** @type {number} */ wide) =>
        pen.strokeRect(x + 0.5, y + 0.5, Math.max(wide - 2, 0.5), ROW - 2);
    const characterWidth = pen.measureText('m').width, first = topOf(0);
    const outlined = document.querySelector('main:focus-within') && chosen;
    boxes.forEach((row, depth) => {
        const y = first + depth * (isInverted ? ROW : -ROW);
        for (const box of y < -ROW || y > height ? [] : row) {
            paintBox(pen, box, y, characterWidth);
            if (box === hovered || (box.run.length === 0 && box.frame.func === outlined))
                outline(box.x, y, box.width);
        }
    });
    if (holdsMatch)
        markMatches(pen, holdsMatch, width, height);
    if (document.activeElement === graph || view.get('match')) {
        const [x, wide] = cursor.depth <= zoomed.depth ? [MARGIN, width - 2 * MARGIN]
            : [leftOf(cursor), cursor.period * pixelsPerUnit];
        outline(x, topOf(cursor.depth), wide);
    }
}

whenChanged(['zoomed'], layOut);
whenChanged(['root', 'matches'], () => holdsMatch = view.get('search') ? matchFinder(isInverted) : null);
