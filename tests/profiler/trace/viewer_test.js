// Usage: node viewer_test.js CLEARFIBER SLOW_SERVER DIRECTORY
// Traces a loaded server, and gives the timeline to the importer of Chromium's Performance panel.
// That must keep every track, slice and arrow, and must object once faults are planted.
/* global globalThis */
'use strict';

const {deepStrictEqual: same, ok, throws} = require('assert');
const {execFileSync, spawn} = require('child_process');
const fs = require('fs');
const path = require('path');
const readline = require('readline');
const Chromium = require('../output/html/chromium');

const [clearfiber, server, directory] = process.argv.slice(2).map(name => path.resolve(name));

const ENGINE = 'devtools://devtools/bundled/models/trace/trace.js';

async function record(file) {
    const child = spawn(server, ['convoy', 'hog'],
        {env: {...process.env, CLEARFIBER_FLIGHT: '1'}, stdio: ['ignore', 'pipe', 'inherit']});
    try {
        for await (const line of readline.createInterface({input: child.stdout})) {
            if (line === 'Round 1') {
                execFileSync(clearfiber, ['trace', '-o', file, String(child.pid)]);
                return;
            }
        }
        throw new Error('the server ended early');
    } finally {
        child.kill();
    }
}

// This runs in the page.
async function importTrace(text) {
    const model = globalThis.engine.TraceModel.Model.createWithAllHandlers();
    await model.parse(JSON.parse(text).traceEvents);
    const {Meta, Renderer, Flows} = model.parsedTrace(0).data;
    const threads = [...Renderer.processes.values()].flatMap(group => [...group.threads.values()]);
    return {
        groups: [...Meta.processNames.values()].map(event => event.args.name),
        tracks: threads.filter(thread => thread.entries.length).map(thread => thread.name).sort(),
        slices: [...Renderer.entryToNode.keys()].filter(event => event.ph === 'X').length,
        arrows: Flows.flows.filter(flow => flow.length === 2 && flow.every(end => end.name === 'running')).length,
    };
}

function check(seen, events) {
    const count = phase => events.filter(event => event.ph === phase).length;
    ok(count('X') > 0 && count('s') > 0);
    same(seen, {
        groups: ['Delays', 'Workers', 'Fibers'],
        tracks: events.filter(event => event.name === 'thread_name').map(event => event.args.name).sort(),
        slices: count('X'),
        arrows: count('s'),
    });
}

const FAULTS = {
    'an arrow has no end': events => events.splice(events.findIndex(event => event.ph === 'f'), 1),
    'an arrow starts outside any slice': events => (events.find(event => event.ph === 's').ts = 1e9),
    'a turn overlaps the next': events => {
        const [first, second] = events.filter(event => event.cat === 'turn');
        first.dur = second.ts + second.dur / 2 - first.ts;
    },
};

async function main() {
    process.exitCode = 1; // unless we get to the end
    fs.mkdirSync(directory, {recursive: true});
    const file = path.join(directory, 'trace.json');
    await record(file);
    const text = fs.readFileSync(file, 'utf8'), events = JSON.parse(text).traceEvents;
    const browser = new Chromium(), profile = fs.mkdtempSync(path.join(directory, 'chromium-'));
    const load = async json => {
        await browser.evaluate(`void (globalThis.text = ${JSON.stringify(json)})`);
        return browser.evaluate(`(${importTrace})(text)`);
    };
    await browser.start(profile);
    try {
        await browser.navigate(ENGINE);
        await browser.evaluate('import(location.href).then(engine => void (globalThis.engine = engine))');
        check(await load(text), events);
        console.log(`ok   Chromium imports all ${events.length} events`);
        for (const [fault, plant] of Object.entries(FAULTS)) {
            const broken = JSON.parse(text);
            plant(broken.traceEvents);
            const seen = await load(JSON.stringify(broken));
            throws(() => check(seen, events), `it passes though ${fault}`);
            console.log(`ok   it fails if ${fault}`);
        }
    } finally {
        await browser.stop();
        fs.rmSync(profile, {recursive: true, force: true});
    }
    process.exitCode = 0;
}

main();
