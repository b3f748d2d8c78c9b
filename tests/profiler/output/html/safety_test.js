// Others' text stays text, and the page loads nothing.
'use strict';

const {deepStrictEqual: same, ok} = require('assert');
const {REFERENCE, pprof} = require('./inputs');
const {agreesWithJson, browser, frameIn, open, text, visit} = require('./page');

module.exports = {
    async 'names stay text'() {
        const attack = '</script><script>window.ran=1</script><!--<img src=x onerror="window.ran=1">';
        const names = [attack, '"\'\\&amp;@DATA@', 'two\nlines', 'bad\xff\xc0', '__proto__'];
        await open('hostile', pprof(names.map(
            name => [['main', name], [1, 1], {thread: name, label: name}])), '--title', attack);
        await agreesWithJson('hostile');
        same(await text('title'), attack);
        for (const shown of [attack, names[1], 'two\\x0alines', 'bad\\xff\\xc0'])
            for (const id of ['rows', 'thread', 'label'])
                ok((await text(id)).includes(shown), `${shown} in ${id}`);
        await browser.click(await frameIn(2));
        same(await browser.evaluate('["ran" in window, document.scripts.length, document.images.length]'),
            [false, 2, 0]);
    },

    async 'the policy allows no fetch and no markup from strings'() {
        await open('reference', REFERENCE);
        same(await browser.evaluate('fetch("data:,x").then(() => "fetched", () => "refused")'), 'refused');
        same(await browser.evaluate('try { tip.innerHTML = "<b>" } catch (e) { e.name }'), 'TypeError');
        await visit('reference.html');
        browser.errors.splice(0);
    },
};
