// The numbers on the page, and what it says about them.
'use strict';

const {deepStrictEqual: same, ok} = require('assert');
const fs = require('fs');
const {gzipSync} = require('zlib');
const {REFERENCE, pprof, randomNumbers} = require('./inputs');
const {agreesWithJson, browser, click, frameIn, inDirectory, open, pick, rows, text,
    zoomedName} = require('./page');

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

    async 'each menu gives shares of what the other has chosen, and the zoom is kept'() {
        await open('shares', pprof([[['main', 'a'], [10, 1], {thread: 'x', label: 'get'}],
            [['main', 'b'], [30, 1], {thread: 'x', label: 'put'}], [['main', 'c'], [60, 1], {thread: 'y', label: 'get'}]]),
        '--event', 'cpu');
        const options = id => browser.evaluate(`[...byId('${id}').options].map(({text}) => text)`);
        await browser.click(await frameIn(2));
        await pick('thread', 'x');
        same(await options('label'), ['All 2', 'put · 75.00%', 'get · 25.00%']);
        await pick('label', 'put');
        same([await options('thread'), await zoomedName()], [['All 1', 'x · 100.00%'], 'main']);
        ok((await text('notices')).includes('“a” has no samples here'));
        await pick('label', 'get');
        same([await zoomedName(), await text('notices')], ['a', '']);
    },

    async 'an amount is said once, in a unit of its size'() {
        await open('amounts', pprof([[['main'], [158475422, 3 << 20], {}]]), '--event', 'cpu');
        await browser.point(await frameIn(1));
        for (const id of ['total', 'tip', 'facts'])
            ok((await text(id)).includes('1 sample, 158 ms'), id);
        await pick('event', 'space');
        same(await text('total'), 'space · 1 sample, 3 MiB');
        await open('amounts', 'srv 1 1.0: 1 page-faults:\n\t1 [unknown] ([vdso])\n\n'.repeat(203));
        same(await text('total'), 'page-faults · 203 samples');
        ok((await text('rows')).includes('[vdso]') && !(await text('rows')).includes('[[vdso]]'));
    },

    async 'only the notes that matter show until all are asked for'() {
        for (const [cut, isShown] of [[1, false], [100, true]]) {
            await open('noted', pprof([[['main'], [1000, 1], {}], [['f'], [cut, 1], {cut: 'depth_limit'}]],
                'Gathered in the process by clearfiber.'), '--event', 'cpu');
            same([(await text('notes')).includes('cut stacks'), await browser.evaluate('byId("verdict").className === "warn"')],
                [isShown, isShown]);
            await click('#all-notes');
            ok((await text('notes')).includes('cut stacks'));
        }
    },
};
