// The page that `clearfiber diff` writes.
'use strict';

const {deepStrictEqual: same, match, ok} = require('assert');
const fs = require('fs');
const path = require('path');
const {randomNumbers} = require('./inputs');
const {browser, clearfiber, click, fragment, frameIn, graphRow, inDirectory, once, pick, rows, run,
    screenshot, text, until, visit, zoomedName} = require('./page');

const BEFORE = 'main;same 5000\nmain;slow;leaf 2000\nmain;gone 2000\nmain;luck 1000\n';
const AFTER = 'main;same 4970\nmain;slow;leaf 3200\nmain;fresh;inner 800\nmain;luck 1030\n';

function compare(before, after, ...options) {
    fs.writeFileSync(inDirectory('before'), before);
    fs.writeFileSync(inDirectory('after'), after);
    clearfiber('diff', 'before', 'after', '-o', 'change.html', ...options);
    return visit('change.html');
}

const findings = id => browser.evaluate(`[...byId('${id}').querySelectorAll('tr')].map(
    row => ['.name', '.measure', 'b'].map(part => row.querySelector(part).textContent).join(' '))`);
const directions = depth => browser.evaluate(`boxes[${depth}].map(({frame}) => {
    const pen = canvas.getContext('2d');
    pen.fillStyle = colourOf(frame);
    const [red, , blue] = pen.fillStyle.match(/\\w\\w/g).map(hex => parseInt(hex, 16));
    return frame.func.name + (red > blue + 20 ? ' red' : blue > red + 20 ? ' blue' : ' grey');
})`);

// Text as `perf script` writes it, with uneven periods, recursion and two threads.
function randomScript(seed, firstId, event = 'cycles') {
    const below = randomNumbers(seed);
    return Array.from({length: 1500}, (_, i) => {
        const thread = below(2), frames = Array.from({length: 1 + below(4)}, () => `f${below(1 + below(12))}`);
        if (thread === 1 && seed % 2 === 0 && below(4) === 0)
            frames.unshift('added');
        return `${['reader', 'writer'][thread]} ${firstId}/${firstId + thread} ${i}.0: ${1 + below(below(9) ? 100 : 3000)} ${event}:\n` +
            `${[...frames, 'main'].map(name => `\t10 ${name} (/bin/app)\n`).join('')}\n`;
    }).join('');
}

async function agreesWithJson(...args) {
    const {functions, smallest_visible_change: smallest} = JSON.parse(clearfiber('diff', '--format', 'json', ...args));
    const shown = new Map(await browser.evaluate(`profile.functions.filter(f => f !== profile.all &&
        hooks.isListed(f)).map(f => [f.name, comparison.shifts[f.id]])`));
    const near = (a, b, what) => ok(Math.abs(a - b) < 1e-4, `${what}: ${a} is not ${b}`);
    same([...shown.keys()].sort(), functions.map(({name}) => name).sort());
    for (const func of functions) {
        for (const measure of ['self', 'total']) {
            const {periods, points, noise, direction} = shown.get(func.name)[measure], percent = func[`${measure}_percent`];
            same(periods, [func[measure].before, func[measure].after]);
            near(points, percent.change, func.name);
            near(noise, percent.noise, func.name);
            same(direction !== 0, percent.beyond_noise);
        }
    }
    near(await browser.evaluate('comparison.smallestVisible()'), smallest, 'the smallest visible change');
}

const recordedTwice = once(() => {
    for (const [name, ...flags] of [['earlier'], ['later', '-DLATER']]) {
        run(process.env.CXX || 'g++', '-std=c++17', '-O1', '-g', ...flags, path.join(__dirname, 'changed.cc'), '-o', name);
        clearfiber('record', '--frequency', '4000', '-o', `${name}.data`, '--', `./${name}`);
    }
    clearfiber('diff', 'earlier.data', 'later.data', '-o', 'versions.html');
    return 'versions.html';
});

module.exports = {
    async 'it leads with what got slower, and leaves noise grey'() {
        await compare(BEFORE, AFTER);
        same(await findings('grew'), ['slow total +12.00', 'leaf self +12.00', 'fresh new, total +8.00', 'inner new, self +8.00']);
        same(await findings('shrank'), ['gone gone, self −20.00']);
        same((await rows('rows')).slice(0, 4), ['+12.00 +12.00 leaf', '+8.00 +8.00 inner', '0.00 +12.00 slow', '0.00 +8.00 fresh']);
        same((await rows('rows')).pop(), '−20.00 −20.00 gone');
        match(await text('facts'), /Total 20\.00% → 32\.00%: \+12\.00 points, beyond the noise of \d\.\d\d/);
        for (let themes = 2; themes > 0; themes--) {
            same(await directions(2), ['fresh red', 'luck grey', 'same grey', 'slow red']);
            await browser.press('d');
        }
        await browser.press('i');
        same(await directions(1), ['same grey', 'leaf red', 'luck grey', 'inner red']);
    },

    async 'a caller that grew a little does not hide a callee that grew much'() {
        await compare('main;a;old 4000\nmain;b 6000\n', 'main;a;new;x 4500\nmain;b 5500\n');
        same(await findings('grew'), ['new new, total +45.00', 'x new, self +45.00', 'a total +5.00']);
    },

    async 'one change is named once, though shared frames lie within it'() {
        const recording = (put, get) => `put;root;start_put;call;on_put;work ${put}\nget;root;start_get;call;on_get;work ${get}\n`;
        await compare(recording(4000, 6000), recording(6000, 4000));
        same([await findings('grew'), await findings('shrank')], [['put total +20.00'], ['get total −20.00']]);
    },

    async 'code that has gone can be shown, and the address holds that'() {
        await compare(BEFORE, AFTER);
        await click('#shrank button');
        same(await graphRow(2), ['gone 20', 'luck 10', 'same 50', 'slow 20']);
        same((await directions(2))[0], 'gone blue');
        match(await text('facts'), /Gone/);
        await browser.click(await frameIn(2));
        match(await fragment(), /side=before/);
        await browser.reload();
        same([await zoomedName(), await text('chosen')], ['gone', 'gone']);
        await browser.back(2);
        same(await graphRow(2), ['fresh 8', 'luck 10', 'same 50', 'slow 32']);
        await browser.press('b');
        same(await browser.evaluate('byId("before").getAttribute("aria-pressed")'), 'true');
        await visit('change.html', '#function=main&side=nonsense');
        same(await rows('callees'), ['+12.00 slow', '+8.00 fresh', '−0.30 same', '+0.30 luck', '−20.00 gone']);
    },

    async 'its numbers are those of JSON, also for one thread'() {
        await compare(randomScript(1, 10), randomScript(2, 20));
        await agreesWithJson('before', 'after');
        await pick('thread', 'writer');
        await agreesWithJson('before', 'after', '--thread', 'writer');
        match((await findings('grew'))[0], /^added new, self/);
        await pick('thread', 'reader');
        same(await text('grew'), 'No share rose beyond the noise');
    },

    async 'each event that both recordings have can be chosen'() {
        await compare(randomScript(1, 10) + randomScript(3, 10, 'lonely') + randomScript(5, 10, 'page-faults'),
            randomScript(7, 20) + randomScript(2, 30, 'page-faults'), '--event', 'cycles', '--fail-above', '0.1');
        same(await browser.evaluate('[...menu("event").options].map(({text}) => text)'), ['cycles', 'page-faults']);
        match(await text('notes'), /The gate passed/);
        await pick('event', 'page-faults');
        await agreesWithJson('before', 'after', '--event', 'page-faults');
        match((await findings('grew'))[0], /^added new, self/);
        same(await text('notes'), '', 'the gate did not judge this event');
        await pick('thread', 'writer');
        await browser.press('b');
        await browser.reload();
        await agreesWithJson('before', 'after', '--event', 'page-faults', '--thread', 'writer');
        await pick('thread', 'All');
        await pick('event', 'cycles');
        await agreesWithJson('before', 'after', '--event', 'cycles');
    },

    async 'it says what it cannot tell, and names stay text'() {
        const odd = '</script><img src=x onerror=alert(1)>';
        await compare('main;a 30\nmain;b 10\n', `main;a 10\nmain;${odd} 30\n`, '--fail-above', '100');
        match(await text('summary'), /noise is unknown.*one has 40 samples/);
        match(await text('notes'), /Warning: before has only 40/);
        same(await findings('grew'), [`${odd} new, self +75.00`]);
        const sample = (thread, event) => `${thread} 1/1 1.0: 5 ${event}:\n\t10 main (/bin/app)\n\n`;
        await compare(sample('old', 'cycles'), sample('new', 'cpu-clock'));
        match(await text('summary'), /units differ/);
        await pick('thread', 'old');
        same(await text('summary'), 'These samples cannot be compared: there are none after.');
    },

    async 'two recordings of a C++ program'() {
        await visit(recordedTwice());
        await agreesWithJson('earlier.data', 'later.data');
        match((await findings('grew'))[0], /^storage::validate new, total/);
        match((await findings('shrank'))[0], /^storage::checksum gone/);
        await screenshot('change');
        await browser.press('d');
        await browser.press('b');
        await screenshot('change-before-dark');
        await browser.resize(1280, 800);
        await until('document.querySelector("#rows .shares").offsetWidth > 0');
        for (const width of [960, 420]) {
            await browser.resize(width, 800);
            ok(await browser.evaluate('document.documentElement.scrollWidth <= innerWidth'));
            ok(await browser.evaluate('document.querySelector("#grew .name").offsetWidth >= 150'));
            await screenshot(`change-${width}`);
        }
    },
};
