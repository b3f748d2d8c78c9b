// The chosen function's callers and callees. Each list adds up to its total.
/* global List, byId, choose, element, hooks, isSome, nameCell, profile, weightCell */
'use strict';

/** @type {Call[][]} The callers, and the callees. */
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

/** @param {Func} func */
function showCalls(func) {
    // `all` stands for nothing: as a caller where the function is a root, as a callee for its self.
    calls = profile.calls(func);
    if (isSome(func.self))
        calls[1].push({func: profile.all, ...func.self});
    calls.forEach((list, side) => {
        list.sort((a, b) => b.period - a.period);
        callLists[side].active = 0;
        callLists[side].show(list.length, index => {
            const call = list[index], isCaller = side === 0;
            return [call.func !== profile.all ? nameCell(call.func)
                : element('td', 'name rest', isCaller ? '(nothing: it is the root)' : '(nothing: its self)'),
            hooks.callCell ? hooks.callCell(call, isCaller) : weightCell(call)];
        }, 'No samples');
    });
}

hooks.panels.push({id: 'calls', title: 'Calls', key: 'c', element: byId('calls'), show: showCalls});
