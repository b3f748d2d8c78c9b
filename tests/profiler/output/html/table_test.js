// The tables.
'use strict';

const {deepStrictEqual: same, ok} = require('assert');
const {agreesWithJson, browser, click, focused, graphRow, middleOf, open, rows, text,
    zoomedName} = require('./page');

// The names in a table's rows that the reader can see.
const visible = (id, scroller) => browser.evaluate(`(({top, bottom}) => [...byId('${id}').querySelectorAll('.name')]
    .filter(cell => (({y, height}) => y >= top && y + height <= bottom)(cell.getBoundingClientRect()))
    .map(cell => cell.textContent))(byId('${scroller}').getBoundingClientRect())`);

module.exports = {
    async 'the callers of a function that is sometimes a root add up'() {
        await open('roots', 'f 3\nmain;f 1\nf;g;f 4\nmain 2\n');
        same(await rows('callers'), ['70.00% (nothing: it is the root)', '10.00% main']);
        await agreesWithJson('roots');
        await click('#callers-0');
        same(await text('chosen'), 'f');
    },

    async 'every row can be reached'() {
        await open('long', Array.from({length: 5000}, (_, i) => `main;f${i} ${5000 - i}\n`).join(''));
        await browser.evaluate('byId("functions").scrollTop = 1e9');
        await browser.settle();
        same((await visible('rows', 'functions')).slice(-2), ['f4999', 'main']);
        await browser.press('t', 'Home');
        same((await visible('rows', 'functions'))[0], 'f0');
        await browser.press('End');
        same([await text('chosen'), await focused()], ['main', 'table']);
        await browser.press('Enter', 'ArrowDown', 'End');
        same((await visible('callees', 'detail')).pop(), 'f4999');
        await browser.press('Enter');
        same(await text('chosen'), 'f4999');
        await browser.reload();
        ok((await visible('rows', 'functions')).includes('f4999'));
    },

    async 'a double click follows one call'() {
        await open('chain', 'main;a;b;c 1\n');
        await browser.doubleClick(await middleOf('#callers-0'));
        same(await text('chosen'), 'b');
    },

    async 'the chosen function leads to each of its frames'() {
        await open('places', 'main;a;f 2\nmain;b;f 3\n');
        for (const caller of ['b', 'a', 'b']) {
            await click('#locate');
            same([await zoomedName(), await graphRow(2)], ['f', [`${caller} 100`]]);
        }
    },

    // With room for one letter, a browser shows that and no ellipsis, which reads as another scope.
    async 'a scope that has given way keeps room for its ellipsis'() {
        await open('squeezed', `main;outer::detail::${'long_'.repeat(60)} 2\nmain;a::short 1\n`);
        const [room, letter] = await browser.evaluate(`['.scope', '.scope bdi'].map(part =>
            byId('rows-0').querySelector(part).getBoundingClientRect().width)`)
            .then(([scope, whole]) => [scope, whole / 'outer::detail'.length]);
        ok(room >= 2 * letter && room < 3 * letter, `${room} px for letters of ${letter} px`);
        const [squeezed, short] = await browser.evaluate(`['#rows-0 .scope', '#rows-1 .name span'].map(part =>
            document.querySelector(part).getBoundingClientRect().left)`);
        same([short, await browser.evaluate('byId("rows-1").querySelector(".name span").textContent')],
            [squeezed, 'a::short'], 'a scope of one letter is not padded');
    },

    async 'a name that does not fit keeps the part that matters'() {
        await open('scoped', `main;${'outer::'.repeat(30)}inner::run 1\n`);
        const [scope, whole] = await browser.evaluate(`['.scope', '.scope bdi'].map(
            part => byId('rows').querySelector(part).getBoundingClientRect().toJSON())`);
        same([whole.left < scope.left, Math.abs(whole.right - scope.right) < 10], [true, true], 'the class is in sight');
        for (const [name, fitted] of [
            ['rpc::detail::session<std::string>::parse', '…parse'],
            ['rpc::session::handle(rpc::request const&)', '…handle(rpc::reques…'],
            ['std::less<rpc::key>::operator<(a::b)', '…operator<(a::b)'],
            ['rpc::server::run()::{lambda()#1}::operator()', '…run()::{lambda()#1…'],
            ['<alloc::vec::Vec<T> as core::ops::Drop>::drop', '…drop'],
            ['golang.org/x/net/http2.(*Framer)', '…net/http2.(*Framer)'],
            ['JS:*render /srv/app/view.js:12', 'JS:*render /srv/app…'],
        ])
            same(await browser.evaluate(`fitted(${JSON.stringify(name)}, 20)`), fitted);
    },
};
