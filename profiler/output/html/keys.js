// The keyboard, and the help that lists its keys.
/* global byId, change, compare, element, graph, hooks, pressInGraph, root, search,
    stepThroughMatches, view, zoom */
/* exported offerKeys */
'use strict';

const help = /** @type {HTMLDialogElement} */ (byId('keys'));

function clearSearch() {
    change({search: '', match: ''});
}

/**
 * Returns whether the key was used.
 * @param {KeyboardEvent} event
 */
function pressInSearch({key, shiftKey}) {
    if (key === 'Enter') {
        stepThroughMatches(shiftKey ? -1 : 1);
    } else if (key === 'ArrowDown') {
        byId('table').focus();
    } else if (key === 'Escape') {
        clearSearch();
        graph.focus();
    }
    return ['Enter', 'ArrowDown', 'Escape'].includes(key);
}

/**
 * Returns whether the key was used.
 * @param {KeyboardEvent} event
 */
function press(event) {
    const {key, target} = event;
    if (target === search)
        return pressInSearch(event);
    if ((target === graph || (target === document.body && key !== 'Enter')) && pressInGraph(key))
        return true;
    const shortcut = hooks.keys.find(known => known.key === key);
    if (shortcut)
        shortcut.run();
    return shortcut !== undefined;
}

/** Starts to listen, once every part has added its keys. */
function offerKeys() {
    hooks.keys.push(
        {key: 'Escape', help: 'Clear the search, or else the zoom', run: () => view.get('search') ? clearSearch() : zoom(root)},
        {key: '?', help: 'This help', run: () => help.showModal()});
    byId('shortcuts').append(...[...hooks.keys].sort((a, b) => compare(a.help, b.help)).flatMap(
        ({key, help: text}) => [element('dt', '', key), element('dd', '', text)]));
    byId('legend').textContent = hooks.legend;
    byId('show-keys').onclick = () => help.showModal();
    document.onkeydown = event => {
        const isOurs = !(help.open || event.defaultPrevented || event.isComposing || event.ctrlKey ||
            event.metaKey || event.altKey);
        if (!isOurs || !press(event))
            return;
        event.preventDefault();
        const focused = document.activeElement;
        if (focused === document.body || (focused instanceof HTMLElement && focused.closest('[hidden]')))
            graph.focus({preventScroll: true}); // the key has hidden what had the focus
    };
}
