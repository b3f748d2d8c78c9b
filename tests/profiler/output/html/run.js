// Usage: node run.js CLEARFIBER DIRECTORY [--browser chromium|firefox] [--only TEXT]
// Runs the tests of every *_test.js here, in one browser after the other. They use the HTML report
// as a reader does, with real keys and clicks. --only keeps those with TEXT in their file or name.
// Pages and screenshots stay in DIRECTORY.
'use strict';

const {deepStrictEqual: same} = require('assert');
const fs = require('fs');
const path = require('path');
const {parseArgs} = require('util');
const {setUp, useBrowser} = require('./page');

const {values: options, positionals} = parseArgs(
    {options: {browser: {type: 'string'}, only: {type: 'string'}}, allowPositionals: true});
const [clearfiber, directory] = positionals.map(name => path.resolve(name));

async function failuresIn(browserName, tests) {
    const browser = new (require(`./${browserName}`))();
    const profile = fs.mkdtempSync(path.join(directory, `${browserName}-`));
    let failures = 0;
    useBrowser(Object.assign(browser, {name: browserName}));
    await browser.start(profile);
    for (const [name, test] of tests) {
        const started = Date.now();
        try {
            await browser.setViewport(1400, 900);
            await browser.point({x: 1, y: 1});
            browser.errors = [];
            await test();
            same(browser.errors, []);
            console.log(`ok   ${browserName}: ${name} (${Date.now() - started} ms)`);
        } catch (error) {
            failures++;
            console.log(`FAIL ${browserName}: ${name}\n${error.stack}\n${browser.errors.join('\n')}`);
        }
    }
    await browser.stop();
    fs.rmSync(profile, {recursive: true, force: true});
    return failures;
}

async function main() {
    process.exitCode = 1; // unless we get to the end
    fs.mkdirSync(directory, {recursive: true});
    setUp(clearfiber, directory);
    const tests = fs.readdirSync(__dirname).filter(file => file.endsWith('_test.js')).flatMap(file =>
        Object.entries(require(`./${file}`)).map(([name, test]) => [`${file.replace('_test.js', '')}: ${name}`, test]))
        .filter(([name]) => name.includes(options.only || ''));
    const browsers = options.browser ? [options.browser] : ['chromium', 'firefox'];
    let failures = 0;
    for (const name of browsers)
        failures += await failuresIn(name, tests);
    console.log(`${failures} of ${tests.length * browsers.length} browser tests failed`);
    process.exitCode = failures > 0 || tests.length === 0 ? 1 : 0;
}

main();
