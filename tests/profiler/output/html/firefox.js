// Drives headless Firefox by WebDriver BiDi, over a WebSocket on loopback.
'use strict';

const {spawn} = require('child_process');
const {once} = require('events');
const fs = require('fs');
const path = require('path');
const WebSocket = require('ws');
const {Browser} = require('./browser');

const PREFERENCES = {
    'network.dns.disabled': true, // so that none of its services reaches the network
    'dom.security.trusted_types.enabled': true, // off by default in Firefox 140
    'general.smoothScroll': false,
    'browser.tabs.remote.warmup.enabled': false,
    'dom.ipc.processPrelaunch.enabled': false,
};

// WebDriver's codes, from U+E000.
const KEY_CODES = {Backspace: 3, Tab: 4, Enter: 6, Shift: 8, Control: 9, Escape: 12, PageUp: 14,
    PageDown: 15, End: 16, Home: 17, ArrowLeft: 18, ArrowUp: 19, ArrowRight: 20, ArrowDown: 21};

class Firefox extends Browser {
    async start(directory) {
        fs.writeFileSync(path.join(directory, 'user.js'), Object.entries(PREFERENCES).map(
            ([name, value]) => `user_pref("${name}", ${value});\n`).join(''));
        // Firefox 140 may crash as it closes, and its reporter would then write to the profile.
        const env = {...process.env, HOME: directory, MOZ_CRASHREPORTER_DISABLE: '1'};
        this.child = spawn(process.env.FIREFOX || 'firefox-esr',
            ['--headless', '--no-remote', '--profile', directory, '--remote-debugging-port', '0', 'about:blank'],
            {stdio: ['ignore', 'ignore', 'pipe'], env});
        const address = await new Promise((resolve, reject) => {
            let said = '';
            this.child.on('exit', () => reject(new Error(`Firefox ended: ${said}`)));
            this.child.stderr.on('data', text => {
                const found = /BiDi listening on (\S+)\n/.exec(said += text);
                if (found)
                    resolve(found[1]);
            });
        });
        this.socket = new WebSocket(`${address}/session`);
        this.socket.on('message', text => this.receive(JSON.parse(text)));
        await once(this.socket, 'open');
        await this.send('session.new', {capabilities: {}});
        await this.send('session.subscribe', {events: ['log.entryAdded']});
        this.context = (await this.send('browsingContext.create', {type: 'tab'})).context;
    }

    write(message) {
        this.socket.send(JSON.stringify(message));
    }

    isError({method, params}) {
        return method === 'log.entryAdded' && params.level === 'error';
    }

    inPage(method, params = {}) {
        return this.send(method, {context: this.context, ...params});
    }

    navigate(url) {
        return this.inPage('browsingContext.navigate', {url, wait: 'complete'});
    }

    loadAgain() {
        return this.inPage('browsingContext.reload', {wait: 'complete'});
    }

    async evaluate(expression) {
        const common = {target: {context: this.context}, awaitPromise: true};
        const {result, exceptionDetails} = await this.send('script.evaluate',
            {...common, expression, resultOwnership: 'root', serializationOptions: {maxObjectDepth: 0}});
        if (exceptionDetails)
            throw new Error(`${expression}: ${exceptionDetails.text}`);
        if (!result.handle)
            return result.type === 'null' ? null : result.value;
        const json = await this.send('script.callFunction',
            {...common, functionDeclaration: 'value => JSON.stringify(value)', arguments: [{handle: result.handle}]});
        return JSON.parse(json.result.value);
    }

    perform(type, actions) {
        return this.inPage('input.performActions', {actions: [{type, id: type, actions}]});
    }

    press(...keys) {
        return this.perform('key', keys.flatMap(chord => {
            const values = /^(?:(\w+)\+)?(.+)$/.exec(chord).slice(1).filter(Boolean).map(
                key => key.length > 1 ? String.fromCharCode(0xe000 + KEY_CODES[key]) : key);
            return [...values.map(value => ({type: 'keyDown', value})),
                ...values.reverse().map(value => ({type: 'keyUp', value}))];
        }));
    }

    async mouse(...steps) {
        await this.perform('pointer', steps.map(step => typeof step === 'string'
            ? {type: step === 'down' ? 'pointerDown' : 'pointerUp', button: 0}
            : {type: 'pointerMove', x: Math.round(step.x), y: Math.round(step.y)}));
        // Otherwise the next click would be the second of a double one, if it came soon enough.
        if (steps[steps.length - 1] === 'up')
            await this.inPage('input.releaseActions');
    }

    // BiDi counts clicks by the clock, which a loaded machine could outlast, so the second is made here.
    async doubleClick(at) {
        await this.click(at);
        await this.evaluate(`document.elementFromPoint(${at.x}, ${at.y}).dispatchEvent(
            new MouseEvent('click', {bubbles: true, detail: 2, clientX: ${at.x}, clientY: ${at.y}}))`);
    }

    wheel({x, y}, deltaY) {
        return this.perform('wheel', [{type: 'scroll', x: Math.round(x), y: Math.round(y), deltaX: 0, deltaY}]);
    }

    setViewport(width, height) {
        return this.inPage('browsingContext.setViewport', {viewport: {width, height}});
    }

    async capture() {
        return (await this.inPage('browsingContext.captureScreenshot')).data;
    }

    close() {
        this.send('browser.close');
    }
}

module.exports = Firefox;
