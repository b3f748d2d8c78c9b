// The search box: which functions match, and their share.
/* global byId, change, describe, endGesture, hooks, isSome, nothing, percent, profile, redraw,
    runExpression, setPressed, view, whenChanged */
/* exported afterSearch, search, searchRemark */
'use strict';

const search = /** @type {HTMLInputElement} */ (byId('search'));

/** @type {{cancel: () => void, next?: () => void}?} The expression that has yet to answer. */
let runningSearch = null;
/** Why the search has no result, or ''. */
let searchRemark = '';

/** @param {boolean[]} matches By function. */
function setMatches(matches, remark = '') {
    profile.functions.forEach(func => func.isMatch = func !== profile.all && !!matches[func.id]);
    runningSearch = null;
    searchRemark = remark;
}

/**
 * The last search's marks stay until the answer comes, so that typing does not flicker.
 * @param {string} text @param {string[][]} names
 */
function findByExpression(text, names) {
    const letters = text.replace(/\\./g, ''); // \W is no capital letter
    let pattern;
    try {
        pattern = new RegExp(text, letters === letters.toLowerCase() ? 'i' : '');
    } catch (error) {
        setMatches([], 'Not a valid regular expression');
        return;
    }
    searchRemark = 'Searching…';
    runningSearch = {cancel: runExpression(pattern, names, (matches, trouble) => {
        const next = runningSearch?.next;
        setMatches(matches, trouble);
        redraw('found');
        next?.();
    })};
}

/** Case is ignored unless the text has a capital letter. */
function findMatches() {
    const text = view.get('search'), ignoresCase = text === text.toLowerCase();
    const names = text ? profile.functions.map(({name, short}) => name === short ? [name] : [name, short]) : [];
    runningSearch?.cancel();
    if (text && view.get('regex') === '1')
        findByExpression(text, names);
    else
        setMatches(names.map(some => some.some(name => (ignoresCase ? name.toLowerCase() : name).includes(text))));
}

/**
 * Runs a function once the matches are known, unless the search changes first.
 * @param {() => void} run
 */
function afterSearch(run) {
    if (runningSearch)
        runningSearch.next = run;
    else
        run();
}

function showSearch() {
    const text = view.get('search'), isRegex = view.get('regex') === '1';
    const matched = text ? profile.matched() : nothing();
    if (search.value !== text)
        search.value = text;
    search.placeholder = isRegex ? 'Search by regex ( / )' : 'Search ( / )';
    search.setAttribute('aria-invalid', `${searchRemark !== '' && !runningSearch}`);
    setPressed('regex', isRegex);
    byId('matched').setAttribute('aria-busy', `${!!runningSearch}`);
    byId('matched').textContent = searchRemark || (text && `${percent(matched.period)} matched`);
    byId('matched').title = searchRemark || describe(matched);
    byId('stepper').hidden = !isSome(matched);
}

function switchRegex() {
    change({regex: view.get('regex') === '1' ? '' : '1', match: ''});
}

search.oninput = () => change({search: search.value, match: ''}, 'typing');
search.onblur = endGesture;
byId('regex').onclick = switchRegex;
hooks.keys.push(
    {key: '/', help: 'Search. Enter steps through the matches', run: () => (search.focus(), search.select())},
    {key: 'r', help: 'Search by text or by regular expression', run: switchRegex});
whenChanged(['profile', 'search', 'regex'], findMatches, 'found');
whenChanged(['weights', 'found'], showSearch, 'matches');
