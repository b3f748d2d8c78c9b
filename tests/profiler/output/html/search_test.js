// Searching, and finding the matches in the graph.
'use strict';

const {deepStrictEqual: same, ok} = require('assert');
const {REFERENCE} = require('./inputs');
const {browser, click, open, rows, searched, text, visit} = require('./page');

async function matchedBy(query) {
    await browser.evaluate(`search.value = ${JSON.stringify(query)}; search.dispatchEvent(new Event('input'))`);
    await searched();
    return (await text('matched')).split(' matched')[0];
}

// The box that holds all the canvas's pixels in the colour of the marks, or null.
const marks = () => browser.evaluate(`(() => {
    const {data, width} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    const colour = parseInt(palette().mark.slice(1), 16), xs = [], ys = [];
    for (let i = 0; i < data.length; i += 4)
        if ((data[i] << 16 | data[i + 1] << 8 | data[i + 2]) === colour)
            xs.push(i / 4 % width), ys.push(Math.floor(i / 4 / width));
    return xs.length ? {left: Math.min(...xs), right: width - Math.max(...xs), top: Math.min(...ys)} : null;
})()`);

// The cursor's stack, provided that it is drawn wide and in sight.
const inSight = () => browser.evaluate(`topOf(cursor.depth) >= 0 && topOf(cursor.depth) + ROW <= graph.clientHeight &&
    boxes[cursor.depth].some(({frame, run, width}) => frame === cursor && !run.length && width > 100) &&
    cursor.parent.func.name + ';' + cursor.func.name`);

module.exports = {
    async 'text is text, and an expression is a choice'() {
        await open('search', `${REFERENCE}main;[read] 1\nmain;[kernel.kallsyms] 2\nmain;Zed::operator() 3\nmain;operator+ 8\n`);
        for (const [query, share] of [['[read]', '5.00%'], ['[kernel.kallsyms]', '10.00%'],
            ['operator()', '15.00%'], ['zed', '15.00%'], ['ZED', '0.00%'], ['^a$', '0.00%']])
            same([query, await matchedBy(query)], [query, share]);
        await click('#regex');
        await searched();
        same(await text('matched'), '20.00% matched');
        for (const [query, share] of [['^(a|b)$', '30.00%'], ['^all$', '0.00%'], ['zed\\W', '15.00%'],
            ['a(', 'Not a valid regular expression'], ['^b', '30.00%']])
            same([query, await matchedBy(query)], [query, share]);
        same(await rows('rows'), ['20.00% 30.00% b']);
        await browser.press('Escape');
        same([await text('matched'), (await rows('rows')).length], ['', 7]);
    },

    async 'an expression that backtracks without end leaves the page working'() {
        const endless = '(.*)*x';
        await open('endless', `${REFERENCE}main;${'n'.repeat(200)} 2\n`);
        await visit('endless.html', `#regex=1&search=${endless}`);
        await browser.press('i');
        ok(/^(Searching…|Stopped)/.test(await text('matched')));
        same(await browser.evaluate('isInverted'), true);
        same(await matchedBy('^n'), '25.00%');

        // The time limit is passed at once, and a step waits for the answer.
        await browser.evaluate(`{
            const wait = setTimeout.bind(window);
            window.setTimeout = run => (window.setTimeout = wait)(run, 0);
        } null`);
        same([await matchedBy(endless), await rows('rows')], ['Stopped after 10 s: too slow an expression', []]);
        await browser.evaluate('change({search: "^a"}); stepThroughMatches(1)');
        await searched();
        same(await browser.evaluate('cursor.func.name'), 'a');
        await browser.reload();
        await searched();
        same(await browser.evaluate('cursor.func.name'), 'a');
    },

    async 'matches that are thin or out of sight are marked, and can be stepped through'() {
        await open('hidden', 'main;a 100000\nmain;m;thin;needle 3\nmain;z 100000\n' +
            `main;z${';deep'.repeat(60)};pin 50000\nmain;z;other;needle 1\n`);
        same(await marks(), null);
        await browser.press('/', ...'needle');
        ok((await marks()).left > 500, 'a bar at the thin frames');
        await browser.press('Enter');
        same([await text('match'), await inSight()], ['1 of 2', 'thin;needle']);
        ok((await marks()).right < 8, 'an arrow toward the match outside the zoom');
        await click('#next');
        same([await text('match'), await inSight()], ['2 of 2', 'other;needle']);
        await browser.press('N');
        same(await inSight(), 'thin;needle');
        await browser.press('i', 'n');
        same([await text('match'), await inSight()], ['1 of 1', 'all;needle']);

        await visit('hidden.html', '#search=pin');
        ok((await marks()).top < 8, 'an arrow toward the match above');
        await browser.press('n');
        await browser.reload();
        same(await inSight(), 'deep;pin');
    },
};
