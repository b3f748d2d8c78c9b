// The mouse on the graph: the tooltip, and clicks.
/* global add, boxAt, byId, canvas, counted, describe, element, factsOf, fitted, graph, layOut,
    locationOf, nameOf, nothing, paint, percent, whenChanged, zoom */
/* exported hovered */
'use strict';

const LONGEST_IN_TIP = 300, NAMED_IN_RUN = 3;

const tip = byId('tip');
/** @type {Box?} */
let hovered = null;
/** @type {{clientX: number, clientY: number}?} Null unless the pointer is over the graph. */
let pointer = null;

/** @param {{clientX: number, clientY: number}} point */
function boxUnder({clientX, clientY}) {
    const {left, top} = canvas.getBoundingClientRect();
    return boxAt(clientX - left, clientY - top);
}

/** @param {Box} box */
function tipOf({frame, run}) {
    if (run.length === 0)
        return [element('h2', '', fitted(nameOf(frame.func), LONGEST_IN_TIP)),
            ...factsOf(frame).map(fact => element('div', '', fact)),
            element('small', '', locationOf(frame.func))];
    const sum = nothing(), heaviest = [...run].sort((a, b) => b.period - a.period).slice(0, NAMED_IN_RUN);
    run.forEach(thin => add(sum, thin));
    return [element('h2', '', `${counted(run.length, 'frame')} too thin to draw`),
        element('div', '', `${percent(sum.period)} · ${describe(sum)}`),
        ...heaviest.map(({func, period}) => element('div', 'name', `${percent(period)} ${fitted(nameOf(func), 60)}`)),
        element('small', '', 'Click to zoom in.')];
}

/** Finds what is under the pointer, which also changes when the graph moves. Returns whether it did. */
function hover() {
    const box = pointer && boxUnder(pointer), isNew = box !== hovered;
    hovered = box;
    tip.hidden = !box;
    canvas.style.cursor = box ? 'pointer' : '';
    if (box && pointer) {
        if (isNew)
            tip.replaceChildren(...tipOf(box));
        const {clientX: x, clientY: y} = pointer, {offsetWidth: width, offsetHeight: height} = tip;
        tip.style.left = `${Math.max(Math.min(x + 14, innerWidth - width - 16), 0)}px`;
        tip.style.top = `${y + 18 + height > innerHeight ? Math.max(y - 8 - height, 0) : y + 18}px`;
    }
    return isNew;
}

function repaint() {
    hovered = null;
    hover();
    paint();
}

/** @param {PointerEvent} event */
function movePointer(event) {
    pointer = event.type === 'pointermove' && event.pointerType !== 'touch' ? event : null;
    if (hover())
        paint();
}

/** @param {MouseEvent} event */
function clickGraph(event) {
    // The first click of a double one has zoomed, and put another frame under the pointer.
    const box = event.detail <= 1 && boxUnder(event);
    if (box && box.run.length === 1)
        zoom(box.run[0]);
    else if (box)
        zoom(box.frame, box.run);
}

canvas.onpointermove = canvas.onpointerleave = movePointer;
canvas.onclick = clickGraph;
graph.onscroll = repaint;
addEventListener('scroll', repaint);
addEventListener('focusin', paint);
addEventListener('focusout', paint);
new ResizeObserver(() => (layOut(), repaint())).observe(graph);
whenChanged(['zoomed', 'matches', 'match', 'chosen', 'theme'], repaint);
