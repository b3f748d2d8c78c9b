// What the tests share: making a page, and reading what it shows.
'use strict';

const {deepStrictEqual: same} = require('assert');
const {execFileSync} = require('child_process');
const fs = require('fs');
const path = require('path');

// Only so that a test which would wait for ever says what for.
const PATIENCE_MS = 60000;

let program, directory, current;

function setUp(...paths) {
    [program, directory] = paths;
}

function useBrowser(next) {
    current = next;
}

// Whichever browser is running.
const browser = new Proxy({}, {
    get: (_, name) => typeof current[name] === 'function' ? current[name].bind(current) : current[name],
});

const inDirectory = name => path.join(directory, name);
const run = (command, ...args) => execFileSync(command, args, {cwd: directory, maxBuffer: Infinity, stdio: 'pipe'});
const clearfiber = (...args) => run(program, ...args);
const report = (...args) => clearfiber('report', ...args);

// For a costly input, which both browsers can use.
function once(make) {
    let made;
    return () => (made = made || [make()])[0];
}

// Writes a profile and its page, whose name it returns.
function make(name, content, ...options) {
    fs.writeFileSync(inDirectory(name), content);
    report(name, '-o', `${name}.html`, ...options);
    return `${name}.html`;
}

const visit = (page, fragment) => browser.open(inDirectory(page), fragment);
const open = (...args) => visit(make(...args));
const screenshot = name => browser.screenshot(inDirectory(`${name}-${browser.name}.png`));

async function until(expression) {
    for (const started = Date.now(); !await browser.evaluate(`Boolean(${expression})`); await browser.settle())
        if (Date.now() - started > PATIENCE_MS)
            throw new Error(`never true: ${expression}`);
}

// The address's fragment, once the page has written it.
async function fragment() {
    await until('!addressTimer');
    return browser.evaluate('location.hash');
}

// A regular expression answers a moment later.
const searched = () => until('!runningSearch');

const text = id => browser.evaluate(`byId('${id}').textContent`);
const focused = () => browser.evaluate('document.activeElement.id || document.activeElement.tagName');
const zoomedName = () => browser.evaluate('zoomed.func.name');

// The rows that exist in a table, each as its shares and then its name.
const rows = id => browser.evaluate(`[...byId('${id}').querySelectorAll('tr[id]')].map(row =>
    [...row.querySelectorAll('b'), row.querySelector('.name')].map(cell => cell.textContent).join(' '))`);

// A row of the graph, each box as its name and its percentage of the width.
const graphRow = depth => browser.evaluate(`boxes[${depth}].map(({frame, run, width}) =>
    (run.length ? run.length + ' thin' : frame.func.name) + ' ' + Math.round(100 * width / boxes[0][0].width))`);

const middleOf = selector => browser.evaluate(`(({x, y, width, height}) => ({x: x + width / 2,
    y: y + height / 2}))(document.querySelector('${selector}').getBoundingClientRect())`);
const click = async selector => browser.click(await middleOf(selector));
const frameIn = (depth, index = 0) => browser.evaluate(`(({x, y}, box) => ({x: x + box.x + box.width / 2,
    y: y + topOf(${depth}) + 8}))(canvas.getBoundingClientRect(), boxes[${depth}][${index}])`);

const pick = (id, prefix) => browser.evaluate(`(choice => {
    choice.selectedIndex = [...choice.options].findIndex(({text}) => text.startsWith('${prefix}'));
    choice.dispatchEvent(new Event('change'));
})(byId('${id}'))`);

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
    for (const [, , all, callers] of shown)
        same(callers.reduce((sum, call) => sum + call[2], 0), all.period);
}

module.exports = {agreesWithJson, browser, clearfiber, click, focused, fragment, frameIn, graphRow,
    inDirectory, make, middleOf, once, open, pick, report, rows, run, screenshot, searched, setUp, text,
    until, useBrowser, visit, zoomedName};
