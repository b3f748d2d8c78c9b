// A real recording of a C++ program, at several widths, light and dark. Screenshots are kept.
'use strict';

const {deepStrictEqual: same, ok} = require('assert');
const {recorded} = require('./recording');
const {agreesWithJson, browser, click, once, report, screenshot, text, until,
    visit} = require('./page');

const page = once(() => {
    report(recorded(), '-o', 'recorded.html');
    return 'recorded.html';
});

const widthOf = selector => browser.evaluate(`document.querySelector('${selector}').getBoundingClientRect().width`);

// For each frame with a label, the contrast (as WCAG defines it) between its ink and its fill.
const contrasts = () => browser.evaluate(`(() => {
    const pen = canvas.getContext('2d'), fillText = pen.fillText, labels = [];
    pen.fillText = (label, x, y) => labels.push([pen.fillStyle, x, y]);
    paint();
    pen.fillText = fillText;
    const panel = getComputedStyle(graph).backgroundColor.match(/\\d+/g).map(Number);
    const luminance = colour => colour.reduce((sum, part, i) => sum + [0.2126, 0.7152, 0.0722][i] *
        (part <= 10 ? part / 3295 : ((part / 255 + 0.055) / 1.055) ** 2.4), 0.05);
    const found = labels.filter(([, , y]) => y > 4 && y < canvas.height).map(([ink, x, y]) => {
        const [red, green, blue, alpha] = pen.getImageData(x + 6, y - 4, 1, 1).data;
        const fill = luminance([red, green, blue].map((part, i) => (part * alpha + panel[i] * (255 - alpha)) / 255));
        const ratio = fill / luminance(ink.match(/\\w\\w/g).map(part => parseInt(part, 16)));
        return Math.max(ratio, 1 / ratio);
    });
    paint();
    return found;
})()`);

module.exports = {
    async 'it agrees with JSON, and names come first at every width'() {
        await visit(page());
        await agreesWithJson(recorded());
        for (const [width, height] of [[1920, 1080], [1280, 720], [960, 700], [700, 900], [340, 700]]) {
            await browser.resize(width, height);
            for (const [cell, table] of [['#rows .name', '#functions'], ['#callers .name', '#calls']])
                ok(await widthOf(cell) >= 0.43 * await widthOf(table), `${cell} at ${width}`);
            same(await browser.evaluate(`[document.documentElement.scrollWidth <= innerWidth,
                topOf(0) + ROW <= graph.clientHeight]`), [true, true], `all fits, and the root is in sight, at ${width}`);
            ok(await widthOf('#time-tools .pair:last-child') <= await widthOf('#time-tools'), `the timeline at ${width}`);
            if (width === 960 || width === 340)
                await screenshot(`server-${width}`);
        }
    },

    async 'every label can be read, light and dark, zoomed and searched'() {
        const backgrounds = new Set();
        for (const theme of ['light', 'dark']) {
            await visit(page(), `#theme=${theme}`);
            await browser.press('g', ...Array(6).fill('ArrowUp'), 'Enter');
            await screenshot(`server-${theme}`);
            const plain = await contrasts();
            await browser.press('/', ...'serve');
            const all = [...plain, ...await contrasts()];
            ok(all.length > 10 && Math.min(...all) >= 4.5, `${theme}: ${Math.min(...all)}`);
            backgrounds.add(await browser.evaluate('getComputedStyle(document.body).backgroundColor'));
        }
        same(backgrounds.size, 2);
    },

    async 'a long name is short, and whole on request'() {
        await visit(page());
        const {name, short} = await browser.evaluate(
            'profile.functions.filter(f => f.short.endsWith("::_M_erase")).sort((a, b) => b.name.length - a.name.length)[0]');
        ok(name.length > 300 && short.length < 100, `${name} as ${short}`);
        for (const search of [name, short]) {
            await visit(page(), `#${new URLSearchParams({search})}`);
            same([await text('chosen'), await text('rows-0').then(row => row.startsWith(short))], [short, true]);
        }
        await click('#show-whole');
        same(await browser.evaluate('byId("whole").innerText'), name);
        await click('#copy');
        await until('byId("copy").textContent === "Copied"');
        await browser.press('/', 'Backspace', 'Control+v');
        await until(`search.value === ${JSON.stringify(name)}`);

        // Where the full name does not fit, it is the scope that gives way.
        await click('#full-names');
        ok((await text('rows-0')).startsWith(name));
        ok(await widthOf('#rows .own') > 100 && (await text('chosen')).includes('_M_erase'));
        same(await browser.evaluate('fitted(chosen.name, 10)'), '…_M_erase…');
    },
};
