// The address holds the whole view.
'use strict';

const {deepStrictEqual: same, ok} = require('assert');
const {REFERENCE, pprof} = require('./inputs');
const {browser, click, fragment, frameIn, make, open, pick, rows, searched, text, until, visit,
    zoomedName} = require('./page');

const SAMPLES = [
    [['main', 'serve', 'parse', 'lex'], [30, 1], {thread: 'a&b=c', label: 'get'}],
    [['main', 'serve', 'store<int>(int)', 'lex'], [20, 2], {thread: 'a&b=c', label: 'put #1'}],
    [['main', 'serve', 'store<int>(int)', 'sync'], [10, 3], {thread: 'a&b=c', label: 'put #1'}],
    [['main', 'idle'], [40, 4], {thread: 'other', label: 'get'}]];

// All that the reader sees, apart from the graph's pixels.
const seen = () => searched().then(() => browser.evaluate(`[document.documentElement.className, isInverted, search.value,
    boxes.map(row => row.map(({frame, width}) => [frame.func.name, Math.round(width)])),
    [...document.querySelectorAll('select')].map(({value}) => value),
    [...document.querySelectorAll('[aria-pressed=true], [aria-sort$=scending]')].map(e => e.textContent),
    ['total', 'matched', 'match', 'rows', 'chosen', 'callers', 'callees', 'notices'].map(id => byId(id).textContent)]`));

const zoomWay = () => browser.evaluate('boxes.slice(1, zoomed.depth + 1).map(([{frame}]) => frame.func.name).join(";")');

module.exports = {
    async 'Back, Forward, a reload and a sent link show each view again'() {
        await open('address', pprof(SAMPLES), '--event', 'cpu');
        const views = [await seen()];
        for (const act of [
            () => pick('thread', 'a&b'), async () => browser.click(await frameIn(3, 1)),
            () => pick('label', 'put'), () => pick('event', 'space'), () => click('#by-total'),
            () => browser.press('i'), async () => browser.click(await frameIn(1)),
            () => click('#regex'), () => browser.press('/', ...'le|st'), () => click('#next'),
            () => click('#rows-1'), () => click('#theme'), () => click('#full-names'),
        ]) {
            await act();
            views.push(await seen());
        }
        same(new Set(views.map(String)).size, views.length);
        const link = await fragment(), last = views[views.length - 1];
        for (const view of views.slice(0, -1).reverse()) {
            await browser.back();
            same(await seen(), view);
        }
        await browser.back(1 - views.length);
        same(await seen(), last);
        await browser.reload();
        same(await seen(), last);
        await visit('address.html', link);
        same(await seen(), last);
        await browser.evaluate('location.hash = ""');
        await until('!isInverted');
        same(await seen(), views[0]);
    },

    async 'a held key makes one entry, and the address keeps up'() {
        await open('many', Array.from({length: 40}, (_, i) => `main;f${i} ${40 - i}\n`).join(''));
        await browser.press('t');
        const writes = await browser.evaluate(`(writes => {
            const replaceState = history.replaceState.bind(history);
            history.replaceState = (...args) => (writes++, replaceState(...args));
            for (let i = 0; i < 20; i++)
                byId('table').dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowDown'}));
            return writes;
        })(0)`);
        same(writes, 0, 'a browser would soon refuse a write for each');
        ok((await fragment()).endsWith('/f20'));
        await browser.back();
        same(await text('chosen'), 'f0');
    },

    async 'a link shows what it can of another profile, and says what differs'() {
        const thread = id => `srv ${id} 1.0: 1 cpu-clock:\n\t1 f (a)\n\nidle 9 1.0: 1 cpu-clock:\n\t1 g (a)\n\n`;
        await open('before', 'main;serve;store<int>(int);lex 1\nmain;load;store<int>(int) 5\n');
        await browser.click(await frameIn(3, 1));
        const link = await fragment();
        for (const [stacks, way, said] of [
            ['main;new 9\nmain;serve;store<int>(int) 1\n', 'main;serve;store<int>(int)', /^$/],
            ['main;serve;retry;store<int>(int) 1\nmain;load;store<int>(int) 5\n', 'main;serve;retry;store<int>(int)', /most similar/],
            ['main;serve;store<long>(long, bool) 1\n', 'main;serve;store<long>(long, bool)', /most similar/],
            ['main;serve;other 1\n', 'main;serve', /up to “serve”.*no function “store”/],
        ]) {
            await visit(make('after', stacks), link);
            same(await zoomWay(), way);
            ok(said.test(await text('notices')), stacks);
        }
        await open('before', thread(7));
        await pick('thread', 'srv');
        await visit(make('after', thread(8)), await fragment());
        same(await rows('rows'), ['100.00% 100.00% f']);
    },

    async 'a malformed address is harmless'() {
        await open('reference', REFERENCE);
        const fields = await browser.evaluate('[...new Set(steps.flatMap(({inputs}) => inputs))]');
        for (const value of ['%', '%E0%A4%A', '__proto__', '-1', '1e999', '1', 'NaN,NaN', '*.*:::/', 'a*Infinity',
            '%00', '<img src=x>', '((', 'x'.repeat(5000)]) {
            await browser.evaluate(`new Promise(done => {
                addEventListener('hashchange', () => done(), {once: true});
                location.hash = ${JSON.stringify(fields.map(field => `${field}=${value}`).join('&'))};
            })`);
            same(await browser.evaluate('[zoomed.func.name, root.period, document.images.length]'), ['all', 6, 0]);
        }
        await browser.reload();
        await browser.press('Escape', 'g', 'ArrowUp', 'Enter');
        same(await zoomedName(), 'main');
    },
};
