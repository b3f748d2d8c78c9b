// Runs a regular expression in a worker. One can backtrack for hours, and only a worker can be stopped.
/* exported runExpression */
'use strict';

const EXPRESSION_SECONDS = 10;

/** The worker's whole script. */
function answerSearch() {
    onmessage = (/** @type {MessageEvent<{pattern: RegExp, names: string[][]}>} */ {data: {pattern, names}}) =>
        postMessage(names.map(some => some.some(name => pattern.test(name))));
}

/** The page's policy takes a script's address only from Trusted Types, where the browser has them. */
const workerAddress = (() => {
    const address = URL.createObjectURL(new Blob([`(${answerSearch})()`], {type: 'text/javascript'}));
    const {trustedTypes} = /** @type {any} */ (window);
    return trustedTypes?.createPolicy('search', {createScriptURL: () => address}).createScriptURL('') || address;
})();

/**
 * Finds which lists of names have a match. Returns a function that cancels it.
 * @param {RegExp} pattern @param {string[][]} names
 * @param {(matches: boolean[], trouble?: string) => void} done
 */
function runExpression(pattern, names, done) {
    const worker = new Worker(workerAddress);
    const timer = setTimeout(() => finish([], `Stopped after ${EXPRESSION_SECONDS} s: too slow an expression`),
        1000 * EXPRESSION_SECONDS);
    const cancel = () => {
        clearTimeout(timer);
        worker.onmessage = worker.onerror = null;
        worker.terminate();
    };
    /** @type {typeof done} */
    const finish = (matches, trouble) => {
        cancel();
        done(matches, trouble);
    };
    worker.onmessage = ({data: matches}) => finish(matches);
    worker.onerror = event => {
        event.preventDefault();
        finish([], 'The browser could not run this expression');
    };
    worker.postMessage({pattern, names});
    return cancel;
}
