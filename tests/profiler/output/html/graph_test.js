// The graph, by mouse.
'use strict';

const {deepStrictEqual: same, ok} = require('assert');
const {REFERENCE} = require('./inputs');
const {browser, click, fragment, frameIn, graphRow, middleOf, open, rows, text, until,
    zoomedName} = require('./page');

module.exports = {
    async 'clicks zoom, invert and sort'() {
        await open('reference', REFERENCE);
        same(await graphRow(4), ['b 50']);
        await browser.point(await frameIn(3));
        ok((await text('tip')).startsWith('a66.67%'));
        await browser.click(await frameIn(3));
        same([await zoomedName(), await graphRow(4)], ['a', ['b 75']]);
        await click('#reset');
        same(await zoomedName(), 'all');
        await click('#inverted');
        same([await graphRow(1), await graphRow(2)], [['b 67', 'a 33'], ['a 33', 'main 33', 'b 33']]);
        await browser.click(await frameIn(2));
        same(await zoomedName(), 'a');
        for (const [column, names] of [['name', 'a b main'], ['name', 'main b a'], ['total', 'b main a']]) {
            await click(`#by-${column}`);
            same((await rows('rows')).map(row => row.split(' ')[2]).join(' '), names);
        }
    },

    async 'deep stacks scroll'() {
        await open('deep', `main${';f'.repeat(20000)};leaf 1\n`);
        await browser.click(await frameIn(1));
        same(await zoomedName(), 'main');
        await browser.evaluate('graph.scrollTop = 0');
        await browser.click(await frameIn(20002));
        same(await zoomedName(), 'leaf');
    },

    async 'a double click and the wheel act on the frame under the pointer'() {
        await open('tower', `main;a;b 1\nmain;${Array.from({length: 90}, (_, i) => `f${i}`).join(';')} 3\n`);
        await browser.doubleClick(await frameIn(12));
        same(await zoomedName(), 'f10');
        const at = await frameIn(15), named = () => browser.evaluate('tip.firstChild.textContent');
        await browser.point(at);
        same(await named(), 'f13');
        const before = await browser.evaluate('graph.scrollTop');
        await browser.wheel(at, -190);
        await until(`graph.scrollTop === ${before - 190}`);
        await browser.settle();
        same(await named(), 'f23');
    },

    async 'thin frames explain themselves, and zoom'() {
        await open('thin', `main;wide 5000\n${Array.from({length: 5000}, (_, i) => `main;f${1000 + i} 1\n`).join('')}`);
        const [, count] = /^(\d+) thin 13$/.exec((await graphRow(2))[1]);
        await browser.point(await frameIn(2, 1));
        ok(new RegExp(`^${count} frames too thin.*Click to zoom`).test((await text('tip')).replace(',', '')));
        await browser.click(await frameIn(2, 1));
        const shown = await graphRow(2);
        same([shown.length, shown[0]], [Number(count), `f${1000 + Number(count)} 0`]);
        await browser.reload();
        same(await graphRow(2), shown);
        await browser.press('Backspace');
        same([await zoomedName(), (await graphRow(2)).pop()], ['main', 'wide 50']);
    },

    async 'the upright and the inverted graph each keep their zoom'() {
        await open('reference', REFERENCE);
        await browser.click(await frameIn(4));
        await click('#inverted');
        await browser.click(await frameIn(1, 1));
        for (const [button, depth] of [['#upright', 4], ['#inverted', 1]]) {
            await click(button);
            same(await browser.evaluate('zoomed.depth'), depth);
        }
    },

    async 'the divider shares the height'() {
        await open('reference', REFERENCE);
        const height = () => browser.evaluate('graph.offsetHeight');
        const before = await height(), at = await middleOf('#divider');
        await browser.drag(at, {x: at.x, y: at.y - 200});
        const after = await height();
        ok(Math.abs(before - 200 - after) < 10, `${before} to ${after}`);
        await fragment();
        await browser.reload();
        same(await height(), after);
    },
};
