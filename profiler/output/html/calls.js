// The chosen function's callers and callees. Each list adds up to its total.
/* global List, byId, choose, element, hooks, isSome, nameCell, profile, weightCell */
'use strict';

/** @type {CallRow[][]} The callers, and the callees. */
let calls = [[], []];

const callLists = ['callers', 'callees'].map((id, side) => {
    const follow = (/** @type {number} */ index) => {
        if (calls[side][index].func !== profile.all)
            choose(calls[side][index].func);
    };
    return new List(byId(id), byId('detail'), {click: follow, enter: follow, leave: step => {
        const other = callLists[side + step];
        if (other) {
            other.table.focus({preventScroll: true});
            other.reveal(step > 0 ? 0 : other.length - 1);
        }
    }});
});

/**
 * `all` stands for nothing: as a caller where the function is a root, as a callee for its self.
 * @param {Func} func @returns {CallRow[][]}
 */
function callRows(func) {
    const lists = profile.calls(func);
    if (isSome(func.self))
        lists[1].push({func: profile.all, ...func.self});
    return lists.map(list => list.sort((a, b) => b.period - a.period)
        .map(call => ({func: call.func, cell: () => weightCell(call)})));
}

/** @param {Func} func */
function showCalls(func) {
    calls = (hooks.callRows || callRows)(func);
    calls.forEach((list, side) => {
        callLists[side].active = 0;
        callLists[side].show(list.length, index => {
            const call = list[index], isCaller = side === 0;
            return [call.func !== profile.all ? nameCell(call.func)
                : element('td', 'name rest', isCaller ? '(nothing: it is the root)' : '(nothing: its self)'),
            call.cell()];
        }, 'No samples');
    });
}

hooks.panels.push({id: 'calls', title: 'Calls', key: 'c', element: byId('calls'), show: showCalls});
