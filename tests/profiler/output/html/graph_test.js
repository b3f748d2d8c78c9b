// The graph, by mouse.
'use strict';

const {deepStrictEqual: same, ok} = require('assert');
const {REFERENCE} = require('./inputs');
const {browser, click, frameIn, graphRow, open, rows, text, zoomedName} = require('./page');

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
};
