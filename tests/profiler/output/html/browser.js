// What the tests ask of a browser. chromium.js and firefox.js supply the protocol.
'use strict';

const {once} = require('events');
const fs = require('fs');
const {pathToFileURL} = require('url');

class Browser {
    constructor() {
        this.waiting = new Map(); // by a command's number, or an event's name
        this.sent = 0;
        this.opened = 0;
        this.errors = []; // what the page has thrown or logged as an error
    }

    next(key) {
        return new Promise(resolve => this.waiting.set(key, resolve));
    }

    receive(message) {
        const key = message.id || message.method, resolve = this.waiting.get(key);
        if (this.isError(message))
            this.errors.push(JSON.stringify(message.params));
        this.waiting.delete(key);
        if (resolve)
            resolve(message);
    }

    async send(method, params = {}) {
        const id = ++this.sent;
        this.write({id, method, params});
        const {result, error, message} = await this.next(id);
        if (error)
            throw new Error(`${method}: ${error.message || message}`);
        return result;
    }

    // During a gesture the page writes its address a moment later, which could cancel a navigation.
    finishAddress() {
        return this.evaluate('typeof endGesture === "function" && endGesture()');
    }

    // The query makes it a new document, even if only the fragment differs from the last.
    async open(file, fragment = '') {
        await this.finishAddress();
        await this.navigate(`${pathToFileURL(file).href}?${++this.opened}${fragment}`);
        await this.settle();
    }

    // Waits for the scroll and resize handlers, which run as a frame is drawn.
    settle() {
        return this.evaluate('new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))');
    }

    back(steps = 1) {
        return this.evaluate(`new Promise(done => {
            addEventListener('popstate', () => done(), {once: true});
            history.go(${-steps});
        })`);
    }

    forward() {
        return this.back(-1);
    }

    async reload() {
        await this.finishAddress();
        await this.loadAgain();
        await this.settle();
    }

    async resize(width, height) {
        await this.setViewport(width, height);
        while (!await this.evaluate(`innerWidth === ${width} && innerHeight === ${height}`))
            await this.settle();
        await this.settle();
    }

    async screenshot(file) {
        await this.settle();
        fs.writeFileSync(file, await this.capture(), 'base64');
    }

    // Each step is a point to move to, 'down' or 'up'.
    point(at) {
        return this.mouse(at);
    }

    click(at) {
        return this.mouse(at, 'down', 'up');
    }

    doubleClick(at) {
        return this.mouse(at, 'down', 'up', 'down', 'up');
    }

    drag(from, to) {
        return this.mouse(from, 'down', {x: (from.x + to.x) / 2, y: (from.y + to.y) / 2}, to, 'up');
    }

    /** Its helpers outlive it, and use its profile. They hold its standard error open until they end. */
    async stop() {
        const ended = once(this.child, 'close');
        this.close();
        await ended;
    }
}

module.exports = {Browser};
