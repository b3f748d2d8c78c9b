// What a page that compares two recordings shows: a summary, colours and columns of changes, and a
// choice of which recording the graph draws. The field `side` is 'before' for the earlier one.
/* global Comparison, byId, change, data, element, hooks, inUnits, isDark, keepsThread, nameCell,
    nothing, profile, setPressed, showVerdict, toggle, tokenOf, view, whenChanged, counted */
'use strict';

/** In percentage points, as in flame.c: the change that gets the full colour. */
const FULL_CHANGE = 10;
const FINDINGS_SHOWN = 4;

/** @type {Comparison} Of the chosen samples. It is made before anything is drawn. */
let comparison;
let hasOneUnit = true;

const comparisonData = () => /** @type {ComparisonData} */ (profile.event.comparison);
const shownSide = () => view.get('side') === 'before' ? 0 : 1;
const toneOf = (/** @type {Shift} */ {direction}) => ['less', 'same', 'more'][direction + 1];

/** @param {number} number */
function signed(number, text = Math.abs(number).toFixed(2)) {
    return (/[1-9]/.test(text) ? number < 0 ? '−' : '+' : '') + text;
}

/** @param {number[]} periods Before, and after. */
function differenceOf([before, after]) {
    return hasOneUnit ? signed(after - before, inUnits(Math.abs(after - before))) : '';
}

/** @param {Shift} shift */
function describeShift(shift) {
    const {shares, points, noise, direction} = shift;
    const judgement = isNaN(noise) ? 'the noise is unknown' : `${direction ? 'beyond' : 'within'} the noise of ${noise.toFixed(2)}`;
    return [`${shares[0].toFixed(2)}% → ${shares[1].toFixed(2)}%: ${signed(points)} points, ${judgement}`,
        differenceOf(shift.periods)].filter(Boolean).join(' · ');
}

/** @param {Shift} shift */
function shiftCell(shift) {
    const {shares, points, noise} = shift;
    const cell = element('td', `shift ${toneOf(shift)}`,
        element('span', 'shares', element('span', '', shares[0].toFixed(2)), '→', element('span', '', shares[1].toFixed(2))),
        element('b', '', signed(points)), element('small', '', isNaN(noise) ? '' : `±${noise.toFixed(2)}`));
    cell.title = describeShift(shift);
    return cell;
}

/**
 * 'new', 'gone' or ''.
 * @param {Func} func
 */
function fateOf({id}) {
    const [before, after] = comparison.shifts[id].total.periods;
    return !comparison.hasBothSides ? '' : before === 0 ? 'new' : after === 0 ? 'gone' : '';
}

/** @param {Frame} frame */
function colourOfChange(frame) {
    const {direction, points} = comparison.ofFrame(frame);
    const strength = Math.min(Math.abs(points) / FULL_CHANGE, 1);
    const lightness = Math.round(isDark ? 30 + 16 * strength : 89 - 21 * strength);
    return direction === 0 ? isDark ? '#41444b' : '#e0dfdc'
        : `hsl(${direction > 0 ? 2 : 220} ${isDark ? 62 : 95}% ${lightness}%)`;
}

/**
 * Growth comes first, then what is within the noise, and then what shrank.
 * @param {'self'|'total'} id @param {'self'|'total'} other @param {string} heading @returns {Column}
 */
function shiftColumn(id, other, heading) {
    return {id, heading, width: 220, compactWidth: 116, descends: true,
        cell: func => shiftCell(comparison.shifts[func.id][id]),
        compare: (first, second) => {
            const a = comparison.shifts[first.id], b = comparison.shifts[second.id];
            return b[id].direction - a[id].direction || (a[id].direction ? 0 : b[other].direction - a[other].direction) ||
                b[id].points - a[id].points || b[other].points - a[other].points;
        }};
}

/**
 * Its button chooses the function, in a graph that has it.
 * @param {Finding} finding
 */
function findingRow({func, measure, shift}) {
    const name = nameCell(func), fate = fateOf(func);
    const button = element('button', '', ...name.children);
    button.onclick = () => change({function: tokenOf(func), search: '', match: '',
        side: fate === 'gone' ? 'before' : fate === 'new' ? '' : view.get('side')});
    name.append(button);
    return element('tr', '', name, element('td', 'measure', [fate, measure].filter(Boolean).join(', ')),
        shiftCell(shift), element('td', 'amount', differenceOf(shift.periods)));
}

/** @param {string} id @param {string} heading @param {number} direction */
function findingsTable(id, heading, direction) {
    const found = comparison.findings(direction), rest = found.length - FINDINGS_SHOWN;
    const title = found.length === 0 ? `No share ${direction > 0 ? 'rose' : 'fell'} ${comparison.noise ? 'beyond the noise' : 'much'}`
        : rest > 0 ? `${heading} (${rest} more in the table)` : heading;
    return Object.assign(element('div', '', element('h2', found.length === 0 ? 'same' : direction > 0 ? 'more' : 'less', title),
        element('table', '', element('tbody', '', ...found.slice(0, FINDINGS_SHOWN).map(findingRow)))), {id});
}

/** A program that got slower everywhere shows only here. */
function describeWhole() {
    const [before, after] = comparison.wholes;
    return !hasOneUnit ? 'The units differ, so weights are not compared.'
        : `In all, ${inUnits(before)} → ${inUnits(after)} (${signed(100 * (after / before - 1))}%).`;
}

/** @param {ComparisonData} facts */
function describeNoise({leastSamples, drift}) {
    const {samples, noise} = comparison;
    return ' Each share is of its own recording, in percent; a change is in points. ' + (noise
        ? `Grey is within the noise (±), which is at most ${comparison.smallestVisible().toFixed(2)}${
            drift > 0 ? ` and allows for a drift of ${(100 * drift).toFixed(1)}%` : ''}.`
        : `The noise is unknown, so any change may be luck: it needs sample counts, and ${leastSamples} samples a side${
            Math.min(...samples) < leastSamples ? `; one has ${counted(Math.min(...samples), 'sample')}` : ''}.`);
}

/** @param {ComparisonData} facts */
function showSummary(facts) {
    const {hasBothSides, wholes} = comparison, isSpeed = /seconds|cycles/.test(facts.sides[1].unit);
    byId('summary').replaceChildren(...hasBothSides
        ? [findingsTable('grew', isSpeed ? 'Got slower' : 'Grew', 1), findingsTable('shrank', isSpeed ? 'Got faster' : 'Shrank', -1),
            element('p', '', element('b', '', describeWhole()), describeNoise(facts))]
        : [element('p', '', `These samples cannot be compared: there are none ${wholes[0] > 0 ? 'after' : 'before'}.`)]);
}

function offerSides() {
    const buttons = [['before', 'Before', 'The earlier recording, with the code that has gone (b)'],
        ['', 'After', 'The later recording (b)']].map(([side, label, title]) =>
        Object.assign(element('button', '', label), {id: label.toLowerCase(), title, onclick: () => change({side, match: ''})}));
    byId('tools').append(element('span', 'pair', ...buttons));
    hooks.keys.push({key: 'b', help: 'Draw the recording before, or after', run: () => toggle('side', 'before')});
    whenChanged(['side'], () => {
        setPressed('before', shownSide() === 0);
        setPressed('after', shownSide() === 1);
        showVerdict();
    });
}

function compareSides() {
    const sideOfThread = data.threads.map(([, , side]) => side === 'before' ? 0 : 1);
    let compared = '';
    hooks.weighedBy.push('side');
    hooks.pathWeights = ({paths, event}) => {
        Object.assign(event, comparisonData().sides[shownSide()]);
        return paths.map(path => sideOfThread[path.thread] === shownSide() ? path : nothing());
    };
    hooks.afterWeighing.push(() => {
        const facts = comparisonData();
        hasOneUnit = facts.sides[0].unit === facts.sides[1].unit;
        if (compared !== `${keepsThread}` || comparison.profile !== profile)
            comparison = new Comparison(profile, facts, sideOfThread, keepsThread);
        compared = `${keepsThread}`;
    });

    hooks.colourOf = colourOfChange;
    hooks.legend = `Red frames gained share and blue ones lost it, with full colour from ${FULL_CHANGE} points. ` +
        'Grey ones are within the noise.';
    hooks.frameFacts.push(frame => describeShift(comparison.ofFrame(frame)));
    hooks.weightFacts = func => [`Total ${describeShift(comparison.shifts[func.id].total)}`,
        `Self ${describeShift(comparison.shifts[func.id].self)}`];
    hooks.functionFacts.push(func => fateOf(func) === 'gone' ? 'Gone: it has no samples after'
        : fateOf(func) === 'new' ? 'New: it had no samples before' : '');
    hooks.columns.splice(0, Infinity, shiftColumn('self', 'total', 'Self, %'), shiftColumn('total', 'self', 'Total, %'));
    hooks.isListed = ({id}) => comparison.shifts[id].total.periods.some(period => period > 0);
    hooks.callRows = func => comparison.calls(func).map(calls => calls
        .sort((a, b) => b.shift.direction - a.shift.direction || Math.max(...b.shift.shares) - Math.max(...a.shift.shares))
        .map(call => ({func: call.func, cell: () => shiftCell(call.shift)})));

    document.body.classList.add('compares');
    document.querySelector('nav')?.before(Object.assign(element('div', ''), {id: 'summary'}));
    whenChanged(['profile', 'thread', 'label', 'names'], () => showSummary(comparisonData()));
    offerSides();
}

if (data.events[0].comparison)
    compareSides();
