// The bar between the graph and the tables, which shares the window's height between them.
/* global byId, change, endGesture, graph, openPanel, view, whenChanged */
'use strict';

/** The graph's percentage of the height. */
const USUAL_SPLIT = 55, LEAST_SPLIT = 10, SPLIT_STEP = 5;

const divider = byId('divider');

/** @param {number} share */
function boundedSplit(share) {
    return Math.round(Math.max(LEAST_SPLIT, Math.min(share, 100 - LEAST_SPLIT)));
}

const currentSplit = () => boundedSplit(Number(view.get('split')) || openPanel().split || USUAL_SPLIT);

/** @param {number} share */
function setSplit(share) {
    change({split: `${boundedSplit(share)}`}, 'dividing');
}

/** @param {PointerEvent} down */
function dragDivider(down) {
    const start = graph.offsetHeight, both = start + byId('tables').offsetHeight;
    divider.setPointerCapture(down.pointerId);
    divider.onpointermove = ({clientY}) => setSplit(100 * (start + clientY - down.clientY) / both);
    divider.onlostpointercapture = () => {
        divider.onpointermove = null;
        endGesture();
    };
}

divider.addEventListener('pointerdown', dragDivider);
divider.addEventListener('keydown', event => {
    if (event.key === 'ArrowUp' || event.key === 'ArrowDown') {
        event.preventDefault();
        setSplit(currentSplit() + (event.key === 'ArrowUp' ? -SPLIT_STEP : SPLIT_STEP));
    }
});
whenChanged(['split', 'panel'], () => {
    document.body.style.setProperty('--split', `${currentSplit()}`);
    divider.setAttribute('aria-valuenow', `${currentSplit()}`);
});
