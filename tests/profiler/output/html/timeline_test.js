// The timeline shows when the samples were taken, and any range of it agrees with `report --time`.
'use strict';

const {deepStrictEqual: same, ok} = require('assert');
const fs = require('fs');
const {REFERENCE, randomNumbers} = require('./inputs');
const {agreesWithJson, browser, click, focused, fragment, inDirectory, make, once, open, pick, report, rows,
    screenshot, text, visit} = require('./page');

function sample(microseconds, thread, frames, period = 1000, event = 'cpu-clock') {
    return `${thread} ${(5000 + microseconds / 1e6).toFixed(6)}: ${period} ${event}:\n${
        [...frames].reverse().map(name => `\t1000 ${name} (/bin/app)\n`).join('')}\n`;
}

// Ten seconds of requests, with a sample at the start of every slice. From 6 s to 7 s a third thread
// compacts. Periods differ, some by more than 32 bits.
function server(seed) {
    const random = randomNumbers(seed), samples = [];
    for (let time = 0; time < 1e7; time += 2000) {
        const label = ['get', 'put'][random(2)], thread = `worker ${11 + random(2)}`;
        samples.push(sample(time, thread, [`fiber:${label}`, 'clf_fiber_root', label, `step${random(5)}`], 1000 + random(50)));
        if (random(4) === 0)
            samples.push(sample(time + 1999, thread, ['main', 'poll'], random(1e9) * random(1e3), 'cycles'));
        for (let i = 0; time >= 6e6 && time < 7e6 && i < 3; i++)
            samples.push(sample(time + random(2000), 'compactor 13', ['main', 'compact']));
    }
    return samples.join('');
}

const serverPage = once(() => make('server', server(1)));
const option = () => browser.evaluate('byId("time").value');
const agreesWithOption = async (...args) => agreesWithJson(...args, ...(await option()).split(' '));
const laneNames = () => browser.evaluate('[...byId("lanes").children].map(lane => lane.textContent)');
const at = (seconds, selector = '#time-total .plot') => browser.evaluate(`(({x, y, width, height}) => ({x: x + width * ${
    seconds / 10}, y: y + height / 2}))(document.querySelector('${selector}').getBoundingClientRect())`);

// The seconds from which and until which a chart has bars.
const extentOf = selector => browser.evaluate(`(path => {
    const heights = path.getAttribute('d').match(/V[\\d.]+h/g).map(step => parseFloat(step.slice(1)));
    return [heights.findIndex(y => y < 100), heights.findLastIndex(y => y < 100) + 1].map(x => 10 * x / heights.length);
})(document.querySelector('${selector}'))`);

// Enough uneven periods to be rounded. Each of 72 stacks has a sample in each of 5,000 slices, and
// the first is far lighter than the rest, or weighs nothing.
const uneven = once(() => {
    const random = randomNumbers(4);
    const periods = Array.from({length: 5000}, () => Array.from({length: 72},
        (_, stack) => stack ? random(2 ** 20) * random(2 ** 16) : random(3)));
    const page = make('uneven', periods.flatMap((inSlice, slice) =>
        inSlice.map((period, stack) => sample(1000 * slice, 'a 1', [`f${stack}`], period))).join(''));
    return {page, periods};
});

module.exports = {
    async 'dragging over a spike narrows the page as --time does'() {
        await visit(serverPage());
        same(await text('time-readout'), 'Drag to narrow · resolution 2 ms');
        ok(await browser.evaluate('times.data.paths.length < 3 * profile.event.samples'), 'bytes for a sample');
        await browser.drag(await at(6.97), await at(6.02));
        same([await option(), await fragment()], ['--time 6,7', '#time=6,7']);
        ok(/^7\d\.\d+% 7\d\.\d+% compact$/.test((await rows('rows'))[0]));
        await agreesWithOption('server');
        await screenshot('timeline');
        await browser.reload();
        await agreesWithJson('server', '--time', '6,7');
        await browser.drag(await at(9.02), {x: 1399, y: 600});
        same(await option(), '--time 9,10');
        await browser.back();
        same(await option(), '--time 6,7');
        await browser.click(await at(2));
        same([await option(), await fragment()], ['', '']);
        await agreesWithJson('server');
    },

    async 'a range is magnified, to choose within it as finely as the resolution'() {
        await visit(serverPage(), '#time=5.9,6.1');
        await click('#magnify');
        same(await extentOf('#lanes .lane:last-child path'), [5, 10]);
        await browser.drag(await at(5.05, '#time-axis'), await at(5.5));
        same(await fragment(), '#time=6,6.012&span=5.9,6.1');
        await agreesWithOption('server');
        await browser.reload();
        await browser.press('a', 'Enter', 'ArrowLeft', 'ArrowLeft');
        same(await fragment(), '#time=6.008,6.01&span=6,6.012');
        await browser.click(await at(2));
        same(await option(), '--time 6,6.012');
        await browser.evaluate('timeInput.value = "1,2"; timeInput.onchange()');
        same([await fragment(), await extentOf('#lanes .lane:last-child path')], ['#time=1,2', [6, 7]]);
        await click('#magnify');
        await click('#all-time');
        same(await fragment(), '');
    },

    async 'megabytes of uneven periods are rounded, and the totals stay exact'() {
        const {page, periods} = uneven(), sum = some => some.reduce((a, b) => a + b);
        ok(fs.statSync(inDirectory(page)).size < 1.2e6, 'exact periods would take over 2 MB');
        await visit(page);
        for (const [start, end, tolerance] of [[0, 5000, 0], [1234, 1235, 0.01], [10, 4321, 0.01]]) {
            await browser.evaluate(`chooseTime({start: ${start}, end: ${end}})`);
            same((await text('time-readout')).includes('weights within 1%'), tolerance > 0);
            const shown = new Map(await browser.evaluate('profile.functions.map(f => [f.name, f.total])'));
            const wanted = periods[0].map((_, stack) => sum(periods.slice(start, end).map(inSlice => inSlice[stack])));
            ok(Math.abs(shown.get('all').period / sum(wanted) - 1) < 1e-12, 'the total');
            wanted.forEach((period, stack) => {
                const own = shown.get(`f${stack}`);
                same(own.samples, end - start);
                ok(Math.abs(own.period - period) <= tolerance * period, `${own.period} is not ${period}`);
            });
        }
    },

    async 'any range agrees, for each event, thread and label'() {
        const random = randomNumbers(2);
        await visit(serverPage());
        for (const [view, ...args] of [[{}], [{event: 'cycles'}, '--event', 'cycles'],
            [{thread: 'worker [12]', label: 'put'}, '--thread', '12', '--label', 'put']]) {
            for (let i = 0; i < 3; i++) {
                const from = random(9000) / 1000, time = `${from},${from + 0.1 + random(900) / 1000}`;
                await browser.evaluate(`change(${JSON.stringify({event: '', ...view, time})})`);
                await agreesWithOption('server', ...args);
            }
        }
    },

    async 'lanes show each thread and label, and choose one'() {
        await visit(serverPage());
        same((await laneNames()).sort(), ['compactor [13]', 'worker [11]', 'worker [12]']);
        same(await extentOf('#lanes .lane:last-child path'), [6, 7]);
        await browser.point(await at(2.01, '#lanes .lane:last-child .plot'));
        same(await text('time-readout'), '0 ns in the 40 ms from 2 s · compactor [13]');
        await browser.press('/', ...'compact', 'Tab');
        same([await extentOf('#time-total path'), await extentOf('#time-total .matched')], [[0, 10], [6, 7]]);
        await click('#lanes .lane:last-child button');
        same(await extentOf('#time-total path'), [6, 7]);
        await agreesWithJson('server', '--thread', '13');
        await click('#lanes-label');
        same(await laneNames(), ['[no label]']);
        await pick('thread', 'All');
        same((await laneNames()).sort(), ['[no label]', 'get', 'put']);
        await click('#lanes-label');
        same(await laneNames(), []);

        await open('crowd', Array.from({length: 1000}, (_, i) => sample(i, `t ${i + 1}`, ['main'], 2000 - i)).join(''));
        same((await laneNames()).slice(40), ['960 other threads']);

        // A drag must not make an option for each thread, but the menu must still offer them all.
        const options = () => browser.evaluate('[menu("thread").length, menu("thread").value]');
        await visit('crowd.html', '#thread=t [999]');
        same(await options(), [102, 't [999]']);
        await browser.evaluate('menu("thread").focus()');
        await browser.press('ArrowDown');
        same(await options(), [1001, 't [1000]']);
    },

    async 'keys and typing choose a range'() {
        await visit(serverPage());
        await browser.press('a', 'ArrowRight', 'ArrowRight');
        same([await focused(), await option()], ['time-charts', '--time 0.2,0.4']);
        await browser.press('Shift+ArrowRight', 'ArrowLeft', 'ArrowLeft');
        same(await option(), '--time 0,0.4');
        await agreesWithOption('server');
        await browser.press('Escape');
        same(await option(), '');
        await click('#time');
        await browser.press(...'1.0001,1.203', 'Enter');
        same(await option(), '--time 1,1.204');
        await agreesWithOption('server');
        for (const time of ['soon', '3,2', '11,12']) {
            await visit(serverPage(), `#time=${time}`);
            ok((await text('notices')).includes('is no range'));
            await agreesWithJson('server');
        }
    },

    async 'each file counts from its own start, and the page’s own --time holds'() {
        fs.writeFileSync(inDirectory('later'), server(3).replace(/ 500(\d\.)/g, ' 900$1'));
        serverPage();
        report('server', 'later', '--time', '5.9999,6.5003', '--weight', 'samples', '-o', 'both.html');
        await visit('both.html', '#time=,6.1');
        same([await option(), await text('time-readout')],
            ['--time 5.9999,6.1', '100.1 ms chosen · resolution 200 µs']);
        await agreesWithOption('server', 'later', '--weight', 'samples');
    },

    async 'an input without times says so'() {
        const isShown = id => browser.evaluate(`byId('${id}').offsetHeight > 0`);
        make('reference', REFERENCE);
        // The last is how perf stamps the sleeps that it has summed.
        for (const [name, time] of [['timed', ' 5.000000:'], ['untimed', ''], ['summed', ' 18446744069.414584:']])
            fs.writeFileSync(inDirectory(name), `app 1${time} cpu-clock:\n\t1000 main (/bin/app)\n\n`);
        for (const files of [['reference'], ['timed', 'untimed'], ['summed'], ['timed']]) {
            const hasTimes = `${files}` === 'timed';
            report(...files, '-o', 'times.html');
            await visit('times.html', '#time=0,1');
            same([await isShown('timeline'), await isShown('no-times'), await isShown('notices')],
                [hasTimes, !hasTimes, !hasTimes]);
            await agreesWithJson(...files);
        }
    },
};
