// The page without a mouse.
'use strict';

const {deepStrictEqual: same} = require('assert');
const {REFERENCE} = require('./inputs');
const {browser, open, text, zoomedName} = require('./page');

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
};
