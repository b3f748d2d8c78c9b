// The theme, and the colours of the graph.
/* global byId, change, hashOf, hooks, profile, view, redraw, whenChanged */
/* exported colourOf, inkOn, isDark, palette */
'use strict';

const DARK_INK = '#1c1610', LIGHT_INK = '#fff';
const prefersDark = matchMedia('(prefers-color-scheme: dark)');

let isDark = false;
/** @type {WeakMap<Func, string>} */
let colours = new WeakMap();
/** @type {Map<string, string>} */
const inks = new Map();

function palette() {
    return isDark
        ? {ink: LIGHT_INK, dimmed: '#383b42', thin: '#4a4d55', match: '#e57ad4', mark: '#ff8cec', faded: 0.3}
        : {ink: DARK_INK, dimmed: '#e9e5df', thin: '#d8d3cb', match: '#f08ae0', mark: '#b5129b', faded: 0.45};
}

/**
 * User code is warm, the kernel blue, and whatever is not a function grey.
 * @param {Func} func
 */
function usualColour(func) {
    const hash = parseInt(hashOf(func.name), 36) >> 4;
    const [hue, saturation] = func.name === '[truncated]' ? [275, 60]
        : func.isKernel ? [198 + hash % 20, 72]
        : func === profile.all || func.name[0] === '[' ? [30, 5] : [10 + hash % 36, 92];
    const lightness = (isDark ? 59 : 68) + (hash >> 8) % 8 + (hue === 275 ? 6 : 0);
    const colour = `hsl(${hue} ${saturation * (isDark ? 0.8 : 1)}% ${lightness}%)`;
    colours.set(func, colour);
    return colour;
}

/** @param {Frame} frame */
function colourOf(frame) {
    return hooks.colourOf(frame) || colours.get(frame.func) || usualColour(frame.func);
}

/**
 * The ink that is easier to read on the pen's present fill.
 * @param {CanvasRenderingContext2D} pen
 */
function inkOn(pen) {
    const fill = `${pen.fillStyle}`; // which a canvas gives as #rrggbb
    let ink = inks.get(fill);
    if (!ink) {
        const linear = (/** @type {number} */ at) => (parseInt(fill.slice(at, at + 2), 16) / 255) ** 2.2;
        const luminance = 0.2126 * linear(1) + 0.7152 * linear(3) + 0.0722 * linear(5);
        inks.set(fill, ink = luminance < 0.2 ? LIGHT_INK : DARK_INK);
    }
    return ink;
}

function applyTheme() {
    const theme = view.get('theme');
    isDark = theme === 'dark' || (theme !== 'light' && prefersDark.matches);
    document.documentElement.classList.toggle('dark', isDark);
    colours = new WeakMap();
}

/** The address names a theme only while it differs from the system's. */
function switchTheme() {
    change({theme: isDark !== prefersDark.matches ? '' : isDark ? 'light' : 'dark'});
}

byId('theme').onclick = switchTheme;
hooks.keys.push({key: 'd', help: 'Light or dark', run: switchTheme});
prefersDark.onchange = () => redraw('theme');
whenChanged(['theme'], applyTheme);
