// The search box: which functions match, and their share.
/* global byId, change, describe, endGesture, hooks, nothing, percent, profile, setPressed, view,
    whenChanged */
/* exported search */
'use strict';

const search = /** @type {HTMLInputElement} */ (byId('search'));

/**
 * Case is ignored unless the text has a capital letter. Returns null for a bad regular expression.
 * @param {string} text @returns {((name: string) => boolean)?}
 */
function matcherOf(text) {
    if (view.get('regex') !== '1')
        return text === text.toLowerCase() ? name => name.toLowerCase().includes(text)
            : name => name.includes(text);
    const letters = text.replace(/\\./g, ''); // \W is no capital letter
    try {
        const pattern = new RegExp(text, letters === letters.toLowerCase() ? 'i' : '');
        return name => pattern.test(name);
    } catch (error) {
        return null;
    }
}

function applySearch() {
    const text = view.get('search'), isRegex = view.get('regex') === '1', matches = matcherOf(text);
    for (const func of profile.functions)
        func.isMatch = text !== '' && func !== profile.all && matches !== null &&
            (matches(func.name) || (func.short !== func.name && matches(func.short)));
    const matched = text ? profile.matched() : nothing();
    if (search.value !== text)
        search.value = text;
    search.placeholder = isRegex ? 'Search by regex ( / )' : 'Search ( / )';
    search.setAttribute('aria-invalid', `${!matches}`);
    setPressed('regex', isRegex);
    byId('matched').textContent = !matches ? 'Not a valid regular expression'
        : text && `${percent(matched.period)} matched`;
    byId('matched').title = describe(matched);
    byId('stepper').hidden = matched.samples === 0 && matched.period === 0;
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
whenChanged(['weights', 'search', 'regex'], applySearch, 'matches');
