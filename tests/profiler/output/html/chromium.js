// Drives headless Chromium over its debugging pipe, which needs no port and no library.
'use strict';

const {spawn} = require('child_process');
const {Browser} = require('./browser');

const FLAGS = ['--headless', '--disable-gpu', '--disable-quic', '--no-first-run',
    '--disable-background-networking', '--disable-component-update', '--disable-sync',
    '--disable-smooth-scrolling', '--remote-debugging-pipe',
    ...(process.getuid() === 0 ? ['--no-sandbox'] : [])];

// The keys for which the browser itself acts, as in a menu or a text box, need their codes.
const KEY_CODES = {Backspace: 8, Tab: 9, Enter: 13, Escape: 27, PageUp: 33, PageDown: 34, End: 35,
    Home: 36, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40};
const MODIFIERS = {Control: 2, Shift: 8};

class Chromium extends Browser {
    async start(directory) {
        this.child = spawn(process.env.CHROMIUM || 'chromium',
            [...FLAGS, `--user-data-dir=${directory}`, 'about:blank'],
            {stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe']});
        this.child.stderr.resume();
        let unread = '';
        this.child.stdio[4].setEncoding('utf8').on('data', text => {
            const messages = (unread + text).split('\0');
            unread = messages.pop();
            messages.forEach(message => this.receive(JSON.parse(message)));
        });
        const {targetId} = await this.send('Target.createTarget', {url: 'about:blank'});
        this.sessionId = (await this.send('Target.attachToTarget', {targetId, flatten: true})).sessionId;
        for (const domain of ['Page', 'Runtime', 'Log'])
            await this.send(`${domain}.enable`);
        await this.send('Emulation.setFocusEmulationEnabled', {enabled: true});
    }

    write(message) {
        this.child.stdio[3].write(`${JSON.stringify({...message, sessionId: this.sessionId})}\0`);
    }

    isError({method, params}) {
        return method === 'Runtime.exceptionThrown' ||
            (method === 'Log.entryAdded' && params.entry.level === 'error');
    }

    navigate(url) {
        return Promise.all([this.next('Page.loadEventFired'), this.send('Page.navigate', {url})]);
    }

    loadAgain() {
        return Promise.all([this.next('Page.loadEventFired'), this.send('Page.reload')]);
    }

    async evaluate(expression) {
        const {result, exceptionDetails} = await this.send('Runtime.evaluate',
            {expression, returnByValue: true, awaitPromise: true});
        if (exceptionDetails)
            throw new Error(`${expression}: ${result.description}`);
        return result.value;
    }

    // A key is a character, or a name such as 'Enter' or 'Shift+Enter'.
    async press(...keys) {
        for (const chord of keys) {
            const [, modifier, key] = /^(?:(\w+)\+)?(.+)$/.exec(chord);
            const event = {key, modifiers: MODIFIERS[modifier] || 0,
                windowsVirtualKeyCode: modifier && key.length === 1 ? key.toUpperCase().charCodeAt(0) : KEY_CODES[key]};
            const text = key === 'Enter' ? '\r' : chord.length > 1 ? '' : key;
            await this.send('Input.dispatchKeyEvent', {type: 'keyDown', text, ...event});
            await this.send('Input.dispatchKeyEvent', {type: 'keyUp', ...event});
        }
    }

    async mouse(...steps) {
        let clickCount = 0;
        for (const step of steps) {
            const type = {down: 'mousePressed', up: 'mouseReleased'}[step] || 'mouseMoved';
            if (type === 'mouseMoved')
                this.at = {x: Math.round(step.x), y: Math.round(step.y)};
            else
                this.isDown = step === 'down';
            clickCount += step === 'down' ? 1 : 0;
            await this.send('Input.dispatchMouseEvent', {type, ...this.at, clickCount,
                button: this.isDown || step === 'up' ? 'left' : 'none', buttons: this.isDown ? 1 : 0});
        }
    }

    wheel({x, y}, deltaY) {
        return this.send('Input.dispatchMouseEvent', {type: 'mouseWheel', x, y, deltaX: 0, deltaY});
    }

    setViewport(width, height) {
        return this.send('Emulation.setDeviceMetricsOverride', {width, height, deviceScaleFactor: 1, mobile: false});
    }

    async capture() {
        return (await this.send('Page.captureScreenshot')).data;
    }

    close() {
        this.sessionId = undefined;
        this.send('Browser.close');
    }
}

module.exports = Chromium;
