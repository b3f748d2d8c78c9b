// Drives headless Chromium over its debugging pipe, which needs no port and no library.
'use strict';

const {spawn} = require('child_process');
const {once} = require('events');
const {pathToFileURL} = require('url');

const FLAGS = ['--headless', '--disable-gpu', '--disable-quic', '--no-first-run',
    '--disable-background-networking', '--disable-component-update', '--disable-sync',
    '--remote-debugging-pipe', ...(process.getuid() === 0 ? ['--no-sandbox'] : [])];

class Chromium {
    async start(directory) {
        this.child = spawn(process.env.CHROMIUM || 'chromium',
            [...FLAGS, `--user-data-dir=${directory}`, 'about:blank'],
            {stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe']});
        this.waiting = new Map(); // by a command's number, or an event's name
        this.sent = 0;
        this.errors = [];
        let unread = '';
        this.child.stdio[4].setEncoding('utf8').on('data', text => {
            const messages = (unread + text).split('\0');
            unread = messages.pop();
            messages.forEach(message => this.receive(JSON.parse(message)));
        });
        const {targetId} = await this.send('Target.createTarget', {url: 'about:blank'});
        this.sessionId = (await this.send('Target.attachToTarget', {targetId, flatten: true})).sessionId;
        for (const domain of ['Page', 'Runtime', 'Log', 'Performance'])
            await this.send(`${domain}.enable`);
        await this.send('Emulation.setFocusEmulationEnabled', {enabled: true});
        await this.send('Emulation.setDeviceMetricsOverride',
            {width: 1400, height: 900, deviceScaleFactor: 1, mobile: false});
    }

    receive(message) {
        if (message.method === 'Runtime.exceptionThrown' ||
            (message.method === 'Log.entryAdded' && message.params.entry.level === 'error'))
            this.errors.push(JSON.stringify(message.params));
        const resolve = this.waiting.get(message.id || message.method);
        this.waiting.delete(message.id || message.method);
        if (resolve)
            resolve(message);
    }

    async send(method, params = {}) {
        const id = ++this.sent;
        this.child.stdio[3].write(`${JSON.stringify({id, method, params, sessionId: this.sessionId})}\0`);
        const {result, error} = await new Promise(resolve => this.waiting.set(id, resolve));
        if (error)
            throw new Error(`${method}: ${error.message}`);
        return result;
    }

    async open(file) {
        const loaded = new Promise(resolve => this.waiting.set('Page.loadEventFired', resolve));
        await this.send('Page.navigate', {url: pathToFileURL(file).href});
        await loaded;
    }

    async evaluate(expression) {
        const {result, exceptionDetails} = await this.send('Runtime.evaluate',
            {expression, returnByValue: true, awaitPromise: true});
        if (exceptionDetails)
            throw new Error(`${expression}: ${result.description}`);
        return result.value;
    }

    // The CPU time, in milliseconds, that the page's thread spends on an expression.
    async cost(expression) {
        const used = async () => (await this.send('Performance.getMetrics')).metrics
            .find(({name}) => name === 'ThreadTime').value;
        const before = await used();
        await this.evaluate(`{ ${expression}; undefined }`);
        return 1000 * (await used() - before);
    }

    async press(...keys) {
        for (const key of keys) {
            await this.send('Input.dispatchKeyEvent', {type: 'keyDown', key, text: key.length > 1 ? '' : key});
            await this.send('Input.dispatchKeyEvent', {type: 'keyUp', key});
        }
    }

    point({x, y}) {
        return this.send('Input.dispatchMouseEvent', {type: 'mouseMoved', x, y});
    }

    async click({x, y}) {
        for (const type of ['mousePressed', 'mouseReleased'])
            await this.send('Input.dispatchMouseEvent', {type, x, y, button: 'left', clickCount: 1});
    }

    async stop() {
        const ended = once(this.child, 'exit');
        this.sessionId = undefined;
        this.send('Browser.close');
        await ended;
    }
}

module.exports = {Chromium};
