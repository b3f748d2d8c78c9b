// The table of functions, and which of them is chosen.
/* global List, baseName, byId, change, compare, describe, element, findFunction, focusPanel, hooks,
    briefAmount, isSome, nameCell, nameOf, notice, percent, profile, searchRemark, tokenOf, view,
    whenChanged */
/* exported choose, chosen, weightCell */
'use strict';

/** The names keep this share of the table, and at least this many pixels. */
const NAME_SHARE = 0.45, LEAST_NAME_WIDTH = 150;

/** @type {Func?} */
let chosen = null;
/** @type {Func[]} */
let listed = [];
/** @type {Column[]} */
let shownColumns = [];
let isCompact = false;

/** @param {Func} func */
function choose(func, gesture = '') {
    change({function: tokenOf(func)}, gesture);
}

const functionList = new List(byId('rows'), byId('functions'), {
    move: index => choose(listed[index], 'moving'),
    click: index => choose(listed[index]),
    enter: () => focusPanel(),
});

/**
 * A share, over a bar of that length.
 * @param {Weight} weight
 */
function weightCell(weight) {
    const {period} = weight, amount = isSome(weight) ? briefAmount(period) : '';
    const cell = element('td', 'weight', element('b', '', percent(period)), element('small', '', amount));
    cell.style.setProperty('--share', `${100 * period / profile.all.total.period || 0}%`);
    cell.title = describe(weight);
    return cell;
}

/** @param {'self'|'total'} id @param {string} heading @returns {Column} */
function weightColumn(id, heading) {
    return {id, heading, width: 136, compactWidth: 72, descends: true, cell: func => weightCell(func[id]),
        compare: (a, b) => b[id].period - a[id].period || b.self.period - a.self.period ||
            b.total.period - a.total.period};
}

/** @type {Column} */
const nameColumn = {id: 'name', heading: 'Function', width: 0, compactWidth: 0, descends: false,
    cell: nameCell, compare: (a, b) => compare(nameOf(a), nameOf(b))};

hooks.columns.push(weightColumn('self', 'Self'), weightColumn('total', 'Total'), {
    id: 'object', heading: 'Object', width: 120, compactWidth: 0, descends: false,
    compare: (a, b) => compare(baseName(a.object), baseName(b.object)) || b.self.period - a.self.period,
    cell: func => Object.assign(element('td', 'object', baseName(func.object)), {title: func.object}),
});

/** The field `sort` is a column's id, after a minus sign for the reverse of its usual order. */
function sortOrder() {
    const text = view.get('sort'), columns = [nameColumn, ...hooks.columns];
    const withId = (/** @type {string} */ id) => columns.find(column => column.id === id);
    const asked = withId(text.replace(/^-/, ''));
    return {column: asked || withId(hooks.defaultSort) || nameColumn, isReversed: !!asked && text[0] === '-'};
}

/** @param {Column} column */
function headingOf(column) {
    const button = element('button', '', column.heading), heading = element('th', '', button);
    button.id = `by-${column.id}`;
    button.onclick = () => {
        const order = sortOrder(), sort = (order.column === column && !order.isReversed ? '-' : '') + column.id;
        change({sort: sort === hooks.defaultSort ? '' : sort});
        byId('functions').scrollTop = 0;
    };
    if (column !== nameColumn)
        heading.style.width = `${isCompact ? column.compactWidth : column.width}px`;
    return heading;
}

/** Chooses the columns that leave the names room. Returns whether that changed anything. */
function fitColumns() {
    const hasObjects = profile.event.files.some(Boolean), wasCompact = isCompact;
    const useful = hooks.columns.filter(({id}) => id !== 'object' || hasObjects);
    isCompact = useful.reduce((sum, {width}) => sum + width, 0) > (1 - NAME_SHARE) * byId('functions').offsetWidth;
    const columns = [nameColumn, ...useful.filter(({compactWidth}) => !isCompact || compactWidth > 0)];
    if (isCompact === wasCompact && columns.length === shownColumns.length)
        return false;
    shownColumns = columns;
    byId('functions').classList.toggle('compact', isCompact);
    byId('headings').replaceChildren(...columns.map(headingOf));
    functionList.table.style.minWidth =
        `${columns.reduce((sum, {compactWidth}) => sum + compactWidth, LEAST_NAME_WIDTH)}px`;
    return true;
}

function drawTable() {
    const {column, isReversed} = sortOrder();
    shownColumns.forEach((shown, i) => byId('headings').children[i].setAttribute('aria-sort',
        shown !== column ? 'none' : column.descends !== isReversed ? 'descending' : 'ascending'));
    functionList.show(listed.length, index => shownColumns.map(({cell}) => cell(listed[index])),
        searchRemark || (view.get('search') ? 'No function matches' : 'No samples'));
}

function listFunctions() {
    const {column, isReversed} = sortOrder(), sign = isReversed ? -1 : 1, isSearching = view.get('search') !== '';
    listed = profile.functions
        .filter(func => func !== profile.all && hooks.isListed(func) && (func.isMatch || !isSearching))
        .sort((a, b) => sign * column.compare(a, b) || compare(a.short, b.short));
    fitColumns();
    drawTable();
}

/** Until the reader chooses a function, it is the first in the table. */
function findChosen() {
    const token = view.get('function'), found = token ? findFunction(token) : null;
    notice('function', token && !found ? `There is no function “${token.replace(/^\w{6}\//, '')}” here.` : '');
    chosen = found || listed[0] || null;
    functionList.reveal(chosen ? listed.indexOf(chosen) : -1);
}

hooks.keys.push({key: 't', help: 'Go to the table', run: () => functionList.table.focus()});
whenChanged(['matches', 'sort', 'names'], listFunctions, 'listed');
whenChanged(['listed', 'function'], findChosen, 'chosen');
new ResizeObserver(() => requestAnimationFrame(() => fitColumns() && drawTable())).observe(byId('functions'));
