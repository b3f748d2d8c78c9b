// Usage: node report_test.js CLEARFIBER DIRECTORY
// Uses the HTML report as a reader does, with real keys and clicks. Pages and screenshots stay in
// DIRECTORY.
'use strict';

const {deepStrictEqual: same, ok} = require('assert');
const {execFileSync} = require('child_process');
const fs = require('fs');
const path = require('path');
const {gzipSync} = require('zlib');
const {Chromium} = require('./chromium');

const [clearfiber, directory] = process.argv.slice(2).map(name => path.resolve(name));
const browser = new Chromium();
const REFERENCE = 'main;b 2\nmain;b;a 1\nmain;b;a;b 2\nmain;b;a;b;a 1\n';

const report = (...args) => execFileSync(clearfiber, ['report', ...args],
    {cwd: directory, maxBuffer: Infinity, stdio: 'pipe'});

async function open(name, content, ...options) {
    fs.writeFileSync(path.join(directory, name), content);
    report(name, '-o', `${name}.html`, ...options);
    await browser.open(path.join(directory, `${name}.html`));
}

// samples: [frames from the root, the weights of two events, labels]
function pprof(samples) {
    const varint = n => n < 128 ? [n] : [n % 128 + 128, ...varint(Math.floor(n / 128))];
    const field = (id, value) => typeof value === 'number' ? [id * 8, ...varint(value)]
        : [id * 8 + 2, ...varint(value.length), ...value];
    const message = (...values) => values.flatMap((value, i) => field(i + 1, value));
    const strings = [''];
    const string = text => strings.includes(text) ? strings.indexOf(text) : strings.push(text) - 1;
    const fields = [['cpu', 'nanoseconds'], ['space', 'bytes']].map(
        type => field(1, message(...type.map(string))));
    for (const [frames, weights, labels] of samples)
        fields.push(field(2, [
            ...message(frames.map(string).reverse().flatMap(varint), weights.flatMap(varint)),
            ...Object.entries(labels).flatMap(pair => field(3, message(...pair.map(string))))]));
    for (const id of new Set(samples.flatMap(([frames]) => frames.map(string))))
        fields.push(field(4, [...message(id), ...field(4, message(id))]), field(5, message(id, id)));
    fields.push(...strings.map(text => field(6, Buffer.from(text, 'latin1'))));
    return Buffer.from(fields.flat());
}

function randomNumbers(seed) {
    return limit => (seed = seed * 48271 % 2147483647) % limit;
}

const text = id => browser.evaluate(`document.getElementById('${id}').textContent`);
const zoomedName = () => browser.evaluate('zoomed.func.name');
const rows = id => browser.evaluate(`[...byId('${id}').querySelectorAll('tr[tabindex]')].map(
    row => [...row.querySelectorAll('.name, b')].map(cell => cell.textContent).join(' '))`);
const graphRow = depth => browser.evaluate(`boxes[${depth}].map(
    box => box.frame.func.name + ' ' + Math.round(100 * box.width / boxes[0][0].width))`);
const middleOf = selector => browser.evaluate(`(({x, y, width, height}) => ({x: x + width / 2,
    y: y + height / 2}))(document.querySelector('${selector}').getBoundingClientRect())`);
const frameIn = depth => browser.evaluate(`(({x, y}, box) => ({x: x + box.x + box.width / 2,
    y: y + topOf(${depth}) + 8}))(canvas.getBoundingClientRect(), boxes[${depth}][0])`);
const pick = (id, prefix) => browser.evaluate(`(choice => {
    choice.selectedIndex = [...choice.options].findIndex(({text}) => text.startsWith('${prefix}'));
    choice.dispatchEvent(new Event('change'));
})(byId('${id}'))`);

async function matchedBy(query) {
    await browser.press('Escape', '/', ...query);
    return (await text('matched')).split(' ')[0];
}

async function agreesWithJson(...args) {
    const {functions, calls, total} = JSON.parse(report('--format', 'json', ...args));
    const shown = await browser.evaluate(`profile.functions.filter(f => f !== profile.all &&
        isSome(f.total)).map(f => [f.name, f.self, f.total, ...profile.calls(f).map(
            calls => calls.map(call => [call.func.name, call.samples, call.period]).sort())])`);
    same(await browser.evaluate('profile.all.total'), total);
    same(shown.map(([name, self, all, , callees]) => [name, self, all, callees]).sort(),
        functions.map((f, i) => [f.name, {samples: f.self_samples, period: f.self},
            {samples: f.total_samples, period: f.total}, calls.filter(call => call.caller === i).map(
                call => [functions[call.callee].name, call.samples, call.period]).sort()]).sort());
    for (const [name, , all, callers] of shown)
        same(callers.reduce((sum, call) => sum + call[2], 0), name === 'main' ? 0 : all.period);
}

const tests = {
    async 'recursion counts a sample once'() {
        await open('reference', REFERENCE);
        same(await rows('rows'), ['66.67% 100.00% b', '33.33% 66.67% a', '0.00% 100.00% main']);
        await browser.click(await middleOf('#rows tr:nth-child(2)'));
        same([await rows('callers'), await rows('callees')], [['66.67% b'], ['33.33% b']]);
        await agreesWithJson('reference');
        same(await text('verdict'), 'Stacks not judged');
    },

    async 'clicks zoom, invert and sort'() {
        await open('reference', REFERENCE);
        same(await graphRow(4), ['b 50']);
        await browser.point(await frameIn(3));
        ok((await text('tip')).startsWith('a66.67%'));
        await browser.click(await frameIn(3));
        same([await zoomedName(), await graphRow(4)], ['a', ['b 75']]);
        await browser.click(await middleOf('#reset'));
        same(await zoomedName(), 'all');
        await browser.click(await middleOf('#inverted'));
        same([await graphRow(1), await graphRow(2)], [['b 67', 'a 33'], ['a 33', 'main 33', 'b 33']]);
        await browser.click(await frameIn(2));
        same(await zoomedName(), 'a');
        for (const [column, names] of [['name', 'a b main'], ['name', 'main b a'], ['total', 'b main a']]) {
            await browser.click(await middleOf(`#by-${column}`));
            same((await rows('rows')).map(row => row.split(' ')[2]).join(' '), names);
        }
    },

    async 'search gives the matched share'() {
        await open('search', `${REFERENCE}main;operator[] 1\nmain;Zed( 3\n`);
        for (const [query, share] of [['^a$', '40.00%'], ['^(a|b)$', '60.00%'], ['r[]', '10.00%'],
            ['zed(', '30.00%'], ['ZED', '0.00%'], ['all', '0.00%'], ['^b', '60.00%']])
            same([query, await matchedBy(query)], [query, share]);
        same(await rows('rows'), ['40.00% 60.00% b']);
        await browser.press('Escape');
        same([await text('matched'), (await rows('rows')).length], ['', 5]);
    },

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
        same([await text('chosen'), await browser.evaluate('keys.open')], ['b', true]);
    },

    async 'each event, thread and label agrees with JSON'() {
        const random = randomNumbers(7);
        const samples = Array.from({length: 400}, () => [
            ['main', ...Array.from({length: random(12)}, () => `f${random(7)}`)],
            [1 + random(3) * 1e10, random(3) * 4096], {thread: `t${random(3)}`, label: `l${random(3)}`}]);
        await open('choices', pprof(samples), '--event', 'cpu');
        await agreesWithJson('choices', '--event', 'cpu');
        ok(/ samples, [\d,]+ nanoseconds/.test(await text('total')));
        const part = async (event, keeps) => {
            fs.writeFileSync(path.join(directory, 'part'), pprof(samples.filter(s => keeps(s[2]))));
            await agreesWithJson('part', '--event', event);
        };
        await pick('thread', 't1');
        await part('cpu', ({thread}) => thread === 't1');
        await pick('label', 'l2');
        await pick('event', 'space');
        await part('space', ({thread, label}) => thread === 't1' && label === 'l2');
        ok((await text('total')).includes(' bytes'));
    },

    async 'names stay text'() {
        const attack = '</script><script>window.ran=1</script><!--<img src=x onerror="window.ran=1">';
        const names = [attack, '"\'\\&amp;@DATA@', 'two\nlines', 'bad\xff\xc0', '__proto__'];
        await open('hostile', pprof(names.map(
            name => [['main', name], [1, 1], {thread: name, label: name}])), '--title', attack);
        await agreesWithJson('hostile');
        same(await text('title'), attack);
        for (const shown of [attack, names[1], 'two\\x0alines', 'bad\\xff\\xc0'])
            for (const id of ['rows', 'thread', 'label'])
                ok((await text(id)).includes(shown), `${shown} in ${id}`);
        await browser.click(await frameIn(2));
        same(await browser.evaluate('[window.ran, document.scripts.length, document.images.length]'),
            [null, 2, 0]);
    },

    async 'the policy allows no fetch and no markup from strings'() {
        await open('reference', REFERENCE);
        same(await browser.evaluate('fetch("data:,x").then(() => "fetched", () => "refused")'), 'refused');
        same(await browser.evaluate('try { tip.innerHTML = "<b>" } catch (e) { e.name }'), 'TypeError');
        await browser.open(path.join(directory, 'reference.html'));
        browser.errors.splice(0);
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

    async 'deep stacks scroll'() {
        await open('deep', `main${';f'.repeat(20000)};leaf 1\n`);
        await browser.click(await frameIn(1));
        same(await zoomedName(), 'main');
        await browser.evaluate('graph.scrollTop = 0');
        await browser.click(await frameIn(20002));
        same(await zoomedName(), 'leaf');
    },

    async '100,000 stacks, light and dark'() {
        const random = randomNumbers(1), stacks = new Set();
        while (stacks.size < 100000) {
            let stack = 'main';
            for (let id = 0, depth = 6 + random(20); depth > 0; depth--)
                stack += `;function_${id = (id * 7 + 1 + random(1 + random(4))) % 5000}`;
            stacks.add(stack);
        }
        await open('large', `${[...stacks].join(' 1\n')} 1\n`);
        same(await browser.evaluate('[profile.paths.length, root.period]'), [100000, 100000]);
        console.log(`     load: ${Math.round(await browser.evaluate('performance.now()'))} ms`);
        // Decoding the profile takes linear time, so an action that costs many times more does not.
        const linear = await browser.cost('new Profile(profile.event)');
        console.log(`     decoding: ${Math.round(linear)} ms of CPU`);
        for (const action of ['zoom(boxes[2][0].frame)', 'paint()', 'setInverted(true)',
            'search.value = "_12"; applySearch()', 'clearSearch(); setInverted(false)']) {
            const cost = await browser.cost(action);
            console.log(`     ${action}: ${Math.round(cost)} ms of CPU`);
            ok(cost < 20 * linear, action);
        }
        await browser.evaluate('byId("functions").scrollTop = 1e6; new Promise(done => ' +
            'new MutationObserver(() => done()).observe(byId("rows"), {childList: true}))');
        const backgrounds = new Set();
        for (const value of ['dark', 'light']) {
            await browser.send('Emulation.setEmulatedMedia', {features: [{name: 'prefers-color-scheme', value}]});
            await browser.evaluate('new Promise(requestAnimationFrame)');
            const {data} = await browser.send('Page.captureScreenshot');
            fs.writeFileSync(path.join(directory, `${value}.png`), data, 'base64');
            backgrounds.add(await browser.evaluate('getComputedStyle(document.body).backgroundColor'));
        }
        same(backgrounds.size, 2);
        const [red, , blue, alpha] = await browser.evaluate(
            '[...canvas.getContext("2d").getImageData(600, topOf(1) + 8, 1, 1).data]');
        ok(alpha === 255 && red > blue, 'main is painted, and warm');
    },
};

async function main() {
    process.exitCode = 1; // unless we get to the end
    const profile = fs.mkdtempSync(path.join(directory, 'chromium-'));
    let failures = 0;
    await browser.start(profile);
    for (const [name, test] of Object.entries(tests)) {
        try {
            browser.errors = [];
            await test();
            same(browser.errors, []);
            console.log(`ok   ${name}`);
        } catch (error) {
            failures++;
            console.log(`FAIL ${name}\n${error.stack}`);
        }
    }
    await browser.stop();
    fs.rmSync(profile, {recursive: true, force: true, maxRetries: 5});
    console.log(`${failures} of ${Object.keys(tests).length} browser tests failed`);
    process.exitCode = failures > 0 ? 1 : 0;
}

main();
