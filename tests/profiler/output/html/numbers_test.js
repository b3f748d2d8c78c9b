// The numbers on the page, and what it says about them.
'use strict';

const {deepStrictEqual: same, ok} = require('assert');
const fs = require('fs');
const {gzipSync} = require('zlib');
const {REFERENCE, pprof, randomNumbers} = require('./inputs');
const {agreesWithJson, browser, click, inDirectory, open, pick, rows, text} = require('./page');

module.exports = {
    async 'recursion counts a sample once'() {
        await open('reference', REFERENCE);
        same(await rows('rows'), ['66.67% 100.00% b', '33.33% 66.67% a', '0.00% 100.00% main']);
        await click('#rows-1');
        same([await rows('callers'), await rows('callees')], [['66.67% b'], ['33.33% b', '33.33% (nothing: its self)']]);
        await agreesWithJson('reference');
        same(await text('verdict'), 'Stacks not judged');
    },

    async 'each event, thread and label agrees with JSON'() {
        const random = randomNumbers(7);
        const samples = Array.from({length: 400}, () => [
            ['main', ...Array.from({length: random(12)}, () => `f${random(7)}`)],
            [1 + random(3) * 1e10, random(3) * 4096], {thread: `t${random(3)}`, label: `l${random(3)}`}]);
        await open('choices', pprof(samples), '--event', 'cpu');
        await agreesWithJson('choices', '--event', 'cpu');
        ok(/^cpu · 400 samples, [\d,]+ s$/.test(await text('total')));
        const part = async (event, keeps) => {
            fs.writeFileSync(inDirectory('part'), pprof(samples.filter(s => keeps(s[2]))));
            await agreesWithJson('part', '--event', event);
        };
        await pick('thread', 't1');
        await part('cpu', ({thread}) => thread === 't1');
        await pick('label', 'l2');
        await pick('event', 'space');
        await part('space', ({thread, label}) => thread === 't1' && label === 'l2');
        ok((await text('total')).includes(' KiB'));
    },

    async 'an event that the filters empty says why'() {
        await open('empty', pprof([[['main'], [1, 0], {}], [['other'], [0, 1], {}]]),
            '--event', 'cpu', '--focus', 'main');
        await pick('event', 'space');
        await browser.press('g', 'ArrowUp', 'Enter', 'i', 'ArrowDown', 't', 'c');
        same(await text('verdict'), 'No samples');
        ok((await text('notes')).includes('The filters keep 0'));
    },

    async 'a partial result says so at the top'() {
        const lines = Array.from({length: 5000}, (_, i) => `main;f${i} 1\n`);
        await open('partial', gzipSync(lines.join('')).subarray(0, 8000));
        ok((await text('verdict')).startsWith('Partial result'));
        ok((await text('notes')).includes('The result is partial'));
    },
};
