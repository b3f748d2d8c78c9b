// Which samples count: the menus of events, threads and labels, and the weights that follow.
/* global Profile, byId, change, data, grouped, hooks, notice, percent, view, whenChanged */
/* exported THREAD_FIELDS, keepsThread, menu, profile */
'use strict';

/** The fields that choose by the two names in an entry of data.threads. */
const THREAD_FIELDS = ['thread', 'label'];

/** Thousands of options take seconds to make, so a menu has only the first until it is used. */
const OPTIONS_AT_REST = 100;

const menu = (/** @type {string} */ id) => /** @type {HTMLSelectElement} */ (byId(id));

let profile = new Profile(data.events[0]);
/** @type {boolean[]} For each of data.threads, whether the menus keep it. */
let keepsThread = [];

/** @param {string} id @param {HTMLOptionElement[]} options @param {boolean} isOfUse */
function fillMenu(id, options, isOfUse) {
    const all = new DocumentFragment();
    options.forEach(option => all.append(option));
    menu(id).replaceChildren(all);
    /** @type {HTMLElement} */ (menu(id).parentElement).hidden = !isOfUse;
}

function chooseEvent() {
    const wanted = view.get('event'), found = data.events.find(({name}) => name === wanted);
    const event = found || data.events[0];
    notice('event', wanted && !found ? `There is no event “${wanted}” here, so this is ${event.name}.` : '');
    if (profile.event !== event)
        profile = new Profile(event);
    fillMenu('event', data.events.map(({name}, i) => new Option(name, i ? name : '', false,
        data.events[i] === event)), data.events.length > 1);
}

/**
 * The thread or label that the view asks for, or '' for all. A thread has another id in each run,
 * so its name is enough if no other has it.
 * @param {string} field @param {number} part
 */
function chosenName(field, part) {
    const wanted = view.get(field), names = new Set(wanted ? data.threads.map(entry => entry[part]) : []);
    const bare = (/** @type {string} */ name) => part === 0 ? name.replace(/ \[\d+\]$/, '') : name;
    const alike = names.has(wanted) ? [wanted] : [...names].filter(name => bare(name) === bare(wanted));
    const name = wanted && alike.length === 1 ? alike[0] : '';
    notice(field, name === wanted ? '' : `There is no ${field} “${wanted}” here, so this is ${
        name ? `“${name}”` : `every ${field}`}.`);
    return name;
}

/**
 * Lists the threads or labels, heaviest first, with their shares of what the other menu keeps.
 * @param {number} part @param {string[]} names What each menu has chosen.
 * @param {Map<number, number>} periodOfThread
 */
function offer(part, names, periodOfThread) {
    const periods = new Map(names[part] ? [[names[part], 0]] : []), everyName = new Set();
    const other = names[1 - part];
    let whole = 0;
    for (const [thread, period] of periodOfThread) {
        const entry = data.threads[thread];
        everyName.add(entry[part]);
        if (!other || entry[1 - part] === other) {
            periods.set(entry[part], (periods.get(entry[part]) || 0) + period);
            whole += period;
        }
    }
    const field = THREAD_FIELDS[part], entries = [...periods].sort((a, b) => b[1] - a[1]);
    const fill = (/** @type {number} */ most) => {
        const options = entries.filter(([name], i) => i < most || name === names[part]).map(([name, period]) =>
            new Option(`${name} · ${percent(period, whole)}`, name, false, name === names[part]));
        fillMenu(field, [new Option(`All ${grouped(entries.length)}`, ''), ...options],
            everyName.size > 1 || names[part] !== '');
        menu(field).onpointerdown = menu(field).onfocus = options.length < entries.length ? () => fill(Infinity) : null;
    };
    fill(document.activeElement === menu(field) ? Infinity : OPTIONS_AT_REST);
}

function weigh() {
    const names = THREAD_FIELDS.map(chosenName), weights = hooks.pathWeights(profile);
    keepsThread = data.threads.map(entry => names.every((name, i) => !name || name === entry[i]));
    profile.weigh(weights, keepsThread);
    const periodOfThread = new Map();
    profile.paths.forEach(({thread}, i) =>
        periodOfThread.set(thread, (periodOfThread.get(thread) || 0) + weights[i].period));
    names.forEach((_, part) => offer(part, names, periodOfThread));
    hooks.afterWeighing.forEach(run => run());
}

for (const field of ['event', ...THREAD_FIELDS])
    menu(field).onchange = () => change({[field]: menu(field).value, match: ''});
whenChanged(['event'], chooseEvent, 'profile');
whenChanged(hooks.weighedBy, weigh, 'weights');
