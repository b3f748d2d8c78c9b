// Where a part that only some pages have joins the viewer. A part sets these as its script runs,
// before anything is drawn.
/* exported hooks */
'use strict';

/**
 * @typedef {{id: string, heading: string, width: number, compactWidth: number, descends: boolean,
 *     compare: (a: Func, b: Func) => number, cell: (func: Func) => HTMLElement}} Column
 *     Widths are in pixels. A narrow table uses compactWidth, and drops the column if that is 0.
 * @typedef {{id: string, title: string, key: string, element: HTMLElement,
 *     show: (func: Func) => void, split?: number}} Panel
 *     A panel that needs more room gives the graph's percentage of the height as `split`.
 * @typedef {{func: Func, cell: () => HTMLElement}} CallRow
 * @typedef {{key: string, help: string, run: () => void}} Shortcut
 */

const hooks = {
    /** The fields of the view on which the weights depend. */
    weighedBy: ['profile', 'thread', 'label'],
    /** @type {(profile: Profile) => Weight[]} A weight for each of the profile's paths. */
    pathWeights: profile => profile.paths,
    /** @type {(() => void)[]} Run when the weights have changed, before anything is drawn. */
    afterWeighing: [],

    /** @type {(frame: Frame) => string} An opaque colour, or '' for the usual one. */
    colourOf: () => '',
    /** What the colours mean. */
    legend: 'User code is warm, the kernel blue, and cut stacks violet.',
    /** @type {((frame: Frame) => string)[]} Lines for the tooltip and the status line. */
    frameFacts: [],
    /** @type {((func: Func) => string)[]} Lines under the chosen function's name. */
    functionFacts: [],
    /** @type {((func: Func) => string[])?} In place of the lines about its total and its self. */
    weightFacts: null,

    /** @type {Column[]} The table's columns after the name. */
    columns: [],
    defaultSort: 'self',
    /** @type {(func: Func) => boolean} */
    isListed: ({total}) => total.samples > 0 || total.period > 0,
    /** @type {((func: Func) => CallRow[][])?} In place of the usual callers and callees. */
    callRows: null,

    /** @type {Panel[]} The tabs about the chosen function. `show` runs only for the open one. */
    panels: [],
    /** @type {Shortcut[]} */
    keys: [],
};
