// The page without a mouse.
'use strict';

const {deepStrictEqual: same} = require('assert');
const {REFERENCE, pprof} = require('./inputs');
const {browser, click, focused, graphRow, open, text, zoomedName} = require('./page');

module.exports = {
    async 'the keyboard is enough'() {
        await open('keys', `${REFERENCE}main;c 1\n`);
        await browser.press('g', 'ArrowUp', 'ArrowUp', 'ArrowRight', 'Enter');
        same([await zoomedName(), await text('chosen')], ['c', 'c']);
        await browser.press('Backspace');
        same(await zoomedName(), 'main');
        await browser.press('i', 'ArrowDown', 'Enter');
        same(await zoomedName(), 'b');
        await browser.press('0', 't', 'ArrowDown');
        same([await zoomedName(), await text('chosen')], ['all', 'a']);
        await browser.press('Enter', 'Enter', '?');
        same([await text('chosen'), await browser.evaluate('help.open')], ['b', true]);
    },

    async 'keys work in a menu, and the focus is never lost'() {
        await open('menus', pprof([[['main', 'a'], [2, 1], {thread: 'x'}], [['main', 'b'], [1, 1], {thread: 'y'}]]),
            '--event', 'cpu');
        await browser.evaluate('byId("thread").focus()');
        await browser.press('ArrowDown', 'ArrowDown');
        same([await focused(), await text('chosen')], ['thread', 'b']);
        await browser.press('i');
        same([await focused(), await graphRow(1)], ['thread', ['b 100']]);
        await browser.press('/', 'b', 'ArrowDown', 'Escape');
        same([await focused(), await text('matched')], ['table', '']);
        await browser.press('ArrowDown');
        same(await text('chosen'), 'main');
        await browser.press('?', 'Escape');
        same([await focused(), await browser.evaluate('help.open')], ['table', false]);
        await browser.press('/', 'b', 'Tab', 'Shift+Tab', 'Shift+Tab');
        same(await focused(), 'next');
        await browser.press('Enter', 'Escape');
        same(await focused(), 'graph');
        await browser.press('ArrowDown', 'Enter');
        await click('#reset');
        same([await focused(), await zoomedName()], ['reset', 'all']);
    },
};
