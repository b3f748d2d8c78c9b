// The chosen function: its name, whole on request, its weights, and the tabs about it.
/* global byId, change, chosen, describe, element, fitted, hooks, isSome, locationOf, nameOf,
    percent, setPressed, toggle, view, whenChanged */
/* exported focusPanel, offerPanels, openPanel */
'use strict';

const LONGEST_HEADING = 160;

/** @type {{func?: Func, panel?: Panel}} */
let described = {};

const openPanel = () => hooks.panels.find(({id}) => id === view.get('panel')) || hooks.panels[0];

function focusPanel() {
    const {element: panel} = openPanel(), target = panel.querySelector('[tabindex="0"]');
    (target instanceof HTMLElement ? target : panel).focus();
}

/** Adds the tabs, once every part has added its panel. */
function offerPanels() {
    for (const panel of hooks.panels) {
        const open = () => change({panel: panel === hooks.panels[0] ? '' : panel.id});
        byId('tabs').append(Object.assign(element('button', '', panel.title),
            {id: `tab-${panel.id}`, title: `${panel.title} (${panel.key})`, onclick: open}));
        if (!panel.element.hasAttribute('tabindex'))
            panel.element.tabIndex = -1;
        byId('detail').append(panel.element);
        hooks.keys.push({key: panel.key, help: `Go to the ${panel.title.toLowerCase()}`,
            run: () => (open(), focusPanel())});
    }
    byId('tabs').hidden = hooks.panels.length < 2;
}

function showName() {
    if (!chosen)
        return;
    const heading = fitted(nameOf(chosen), LONGEST_HEADING), showsWhole = view.get('whole') === '1';
    byId('chosen').textContent = heading;
    byId('whole').textContent = chosen.name;
    byId('whole').hidden = !showsWhole || heading === chosen.name;
    byId('show-whole').hidden = heading === chosen.name;
    setPressed('show-whole', showsWhole);
    byId('copy').textContent = 'Copy';
}

function showDetail() {
    const func = chosen, open = openPanel();
    byId('detail').classList.toggle('empty', !func);
    if (!func)
        return;
    byId('locate').setAttribute('aria-disabled', `${!isSome(func.total)}`);
    byId('facts').replaceChildren(...[
        ...hooks.weightFacts ? hooks.weightFacts(func) : [`Total ${percent(func.total.period)} · ${describe(func.total)}`,
            `Self ${percent(func.self.period)} · ${describe(func.self)}`],
        ...hooks.functionFacts.map(fact => fact(func)), locationOf(func),
    ].filter(Boolean).map(fact => Object.assign(element('span', '', fact), {title: fact})));
    for (const panel of hooks.panels) {
        panel.element.hidden = panel !== open;
        setPressed(`tab-${panel.id}`, panel === open);
    }
    if (func !== described.func || open !== described.panel)
        byId('detail').scrollTop = 0;
    described = {func, panel: open};
    open.show(func);
}

async function copyName() {
    if (!chosen)
        return;
    try {
        await navigator.clipboard.writeText(chosen.name);
        byId('copy').textContent = 'Copied';
    } catch (error) {
        // A page that is served by plain HTTP may not write to the clipboard.
        change({whole: '1'});
        getSelection()?.selectAllChildren(byId(byId('whole').hidden ? 'chosen' : 'whole'));
        byId('copy').textContent = 'Press Ctrl+C';
    }
}

byId('show-whole').onclick = () => toggle('whole');
byId('copy').onclick = copyName;
hooks.keys.push(
    {key: 'e', help: 'Show the chosen function’s whole name', run: () => toggle('whole')},
    {key: 'y', help: 'Copy the chosen function’s whole name', run: copyName});
whenChanged(['chosen', 'whole'], showName);
whenChanged(['chosen', 'panel'], showDetail);
