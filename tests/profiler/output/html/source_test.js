// The Source tab, on a real recording of ../lines.cc. ../source_test checks the numbers of --source.
'use strict';

const {deepStrictEqual: same, ok} = require('assert');
const fs = require('fs');
const path = require('path');
const {agreesWithJson, browser, clearfiber, click, focused, inDirectory, once, report, run, screenshot, text,
    visit} = require('./page');

const MARKUP = '</script><img src=x onerror="window.ran=1"><!-- &amp; @DATA@';
const FUNCTIONS = ['work::serve', 'work::descend', 'work::mix<unsigned int>'];

const recording = once(() => {
    const source = fs.readFileSync(path.join(__dirname, '../lines.cc'), 'latin1');
    fs.writeFileSync(inDirectory('lines.cc'),
        source.replace('// OWN', `//\t${MARKUP} caf\xe9`).replace(/\n/g, '\r\n'), 'latin1');
    run('g++', '-O2', '-g', '-I', path.join(__dirname, '..'), inDirectory('lines.cc'), '-o', 'lines');
    clearfiber('record', '--frequency', '4000', '-o', 'lines.data', '--', './lines');
    report('lines.data', '-o', 'lines.html');
    return 'lines.data';
});

const choose = name => browser.evaluate(`change({panel: 'source',
    function: tokenOf(profile.functions.find(func => func.name.startsWith('${name}(')))})`);

// Each line as its number, its self and total shares, and its text.
const shownLines = () => browser.evaluate(`[...byId('source').querySelectorAll('tbody tr')].map(row =>
    [2, 0, 1, 3].map(i => row.cells[i].textContent.trim()))`);

function printedLines(name, ...options) {
    const lines = report(recording(), '--full-names', '--source', name, ...options).toString().split('\n');
    return lines.map(line => /^([ \d.%]{7}) [ \d,]{7} {2}([ \d.%]{7}) [ \d,]{7} {2}([ \d?]{5}[\d?])(.*)$/.exec(line))
        .filter(Boolean).map(([, self, total, line, code]) => [line, self, total, code].map(cell => cell.trim()));
}

// The two round a share that ends in exactly 5 differently.
function agree(shown, printed) {
    const sampled = lines => lines.filter(([, , total]) => total).sort(([a], [b]) => a - b);
    const [left, right] = [sampled(shown), sampled(printed)];
    ok(right.length > 0);
    same(left.map(([line, , , code]) => [line, code]), right.map(([line, , , code]) => [line, code]));
    left.forEach((row, i) => [1, 2].forEach(column =>
        ok(Math.abs(parseFloat(row[column] || 0) - parseFloat(right[i][column] || 0)) < 0.011, `${row}; ${right[i]}`)));
}

module.exports = {
    async 'each line costs what --source says, in any range of time'() {
        recording();
        await visit('lines.html');
        for (const name of FUNCTIONS) {
            await choose(name);
            agree(await shownLines(), printedLines(name));
        }
        // However the machine ran it, the middle half of the samples lie in this range.
        await browser.evaluate(`(slices => chooseTime({start: slices[slices.length >> 2],
            end: slices[3 * slices.length >> 2]}))([...times.slice].sort((a, b) => a - b))`);
        const range = (await browser.evaluate('byId("time").value')).split(' ');
        await agreesWithJson(recording(), ...range);
        for (const name of FUNCTIONS) {
            await choose(name);
            agree(await shownLines(), printedLines(name, ...range));
        }
    },

    async 'source stays text'() {
        recording();
        await visit('lines.html');
        await choose('work::serve');
        ok((await text('source')).includes(`${MARKUP} caf\\xe9`));
        same(await browser.evaluate('["ran" in window, document.scripts.length, document.images.length]'),
            [false, 2, 0]);
        await browser.press('c', 's');
        same(await focused(), 'source-lines');
        await screenshot('source');
    },

    async 'the page says that it holds source, and when that is in doubt'() {
        recording();
        await visit('lines.html');
        await click('#holds-source');
        ok((await browser.evaluate('document.querySelector("dialog[open]").textContent')).includes(inDirectory('lines.cc')));

        fs.writeFileSync(inDirectory('short.cc'), 'int main() {}\n');
        report(recording(), '--source-map', `${inDirectory('lines.cc')}=short.cc`, '-o', 'short.html');
        await visit('short.html');
        await choose('work::serve');
        ok((await browser.evaluate('byId("source").firstChild.textContent')).startsWith('This file differs'));

        report(recording(), '--no-source', '-o', 'bare.html');
        await visit('bare.html', '#panel=source');
        same(await browser.evaluate('[byId("holds-source"), byId("source")]'), [null, null]);
    },
};
