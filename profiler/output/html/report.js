// The report's behaviour. Names are untrusted text, so they reach the page only as text nodes
// and through fillText.
/* global Profile, compare, isSome */
'use strict';

const ROW = 19;
const MARGIN = 6;
const THINNEST = 1;
const ROWS_AT_ONCE = 100;
const NOTES_IN_SIGHT = 2;

// ---- The page's state, and formatting

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const menu = (/** @type {string} */ id) => /** @type {HTMLSelectElement} */ (byId(id));
const graph = byId('graph'), tip = byId('tip');
const canvas = /** @type {HTMLCanvasElement} */ (byId('canvas'));
const search = /** @type {HTMLInputElement} */ (byId('search'));
const keys = /** @type {HTMLDialogElement} */ (byId('keys'));

/** @type {Data} */
const data = JSON.parse(byId('data').textContent || '');
let profile = new Profile(data.events[0]);
let isInverted = false, isDark = false;
let root = Profile.frame(null, profile.all), zoomed = root, cursor = root;
/** @type {Frame?} */
let hovered = null;
/** @type {Func?} */
let chosen = null;
/** @type {Box[][]} By depth. */
let boxes = [];
let order = {column: 'self', isReversed: false};

const grouped = new Intl.NumberFormat('en-US').format;
const brief = new Intl.NumberFormat('en-US', {notation: 'compact', maximumSignificantDigits: 3}).format;
const baseName = (/** @type {string} */ path) => path.slice(path.lastIndexOf('/') + 1);

/** @param {number} part */
function percent(part, whole = profile.all.total.period) {
    const share = whole ? 100 * part / whole : 0;
    return share > 0 && share < 0.005 ? '<0.01%' : `${share.toFixed(2)}%`;
}

/** @param {number} period */
function inUnits(period) {
    if (profile.event.unit !== 'nanoseconds')
        return `${brief(period)} ${profile.event.unit}`;
    const step = [1e3, 1e6, 1e9].filter(limit => period >= limit).length;
    return `${grouped(Number((period / 1000 ** step).toPrecision(3)))} ${['ns', 'µs', 'ms', 's'][step]}`;
}

/** @param {Weight} weight */
function describe({samples, period}, isExact = false) {
    const {unit} = profile.event, count = `${grouped(samples)} sample${samples === 1 ? '' : 's'}`;
    if (unit === 'samples' && samples === period)
        return count;
    return `${count}, ${isExact ? `${grouped(period)} ${unit}` : inUnits(period)}`;
}

/** @param {string} tag @param {string} className @param {(string|Node)[]} content */
function element(tag, className, ...content) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...content);
    return made;
}

// ---- The graph

/**
 * User code is warm, the kernel blue, and whatever is not a function grey.
 * @param {Func} func
 */
function colourOf(func) {
    if (!func.colour) {
        let hash = 0;
        for (let i = 0; i < func.name.length; i++)
            hash = Math.imul(hash ^ func.name.charCodeAt(i), 2654435761) >>> 8;
        const [hue, saturation] = func.name === '[truncated]' ? [275, 60]
            : func.isKernel ? [198 + hash % 20, 72]
            : func === profile.all || func.name[0] === '[' ? [30, 5] : [10 + hash % 36, 92];
        const lightness = (isDark ? 57 : 68) + (hash >> 8) % 8;
        func.colour = `hsl(${hue} ${saturation * (isDark ? 0.8 : 1)}% ${lightness}%)`;
    }
    return func.colour;
}

function layOut() {
    const width = graph.clientWidth - 2 * MARGIN, scale = width / zoomed.period;
    const fromBottom = graph.scrollHeight - graph.scrollTop;
    boxes = [];
    for (let frame = /** @type {Frame?} */ (zoomed); frame; frame = frame.parent)
        boxes.push([{frame, x: MARGIN, width}]);
    boxes.reverse();
    while (zoomed.period > 0) {
        /** @type {Box[]} */
        const row = [];
        for (const {frame} of boxes[boxes.length - 1]) {
            /** @type {Box?} */
            let thin = null;
            for (const child of frame ? profile.children(frame) : []) {
                const x = MARGIN + (child.start - zoomed.start) * scale, wide = child.period * scale;
                if (wide >= THINNEST) {
                    row.push({frame: child, x, width: wide});
                    thin = null;
                } else if (thin) {
                    thin.width += wide;
                } else {
                    row.push(thin = {frame: null, x, width: wide});
                }
            }
        }
        if (row.length === 0)
            break;
        boxes.push(row);
    }
    byId('extent').style.height = `${boxes.length * ROW + 2 * MARGIN}px`;
    if (!isInverted)
        graph.scrollTop = graph.scrollHeight - fromBottom;
    paint();
}

/**
 * Where a row is on the canvas, which covers only the visible rows.
 * @param {number} depth
 */
function topOf(depth) {
    const height = Math.max(boxes.length * ROW + 2 * MARGIN, graph.clientHeight);
    return (isInverted ? MARGIN + depth * ROW : height - MARGIN - (depth + 1) * ROW) -
        graph.scrollTop;
}

function paint() {
    const width = graph.clientWidth, height = graph.clientHeight;
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    const style = getComputedStyle(graph), ink = isDark ? '#fff' : '#1c1610';
    const dimmed = isDark ? '#383b42' : '#e9e5df', found = isDark ? '#e57ad4' : '#f08ae0';
    const marked = document.activeElement === graph ? cursor : null;
    const isSearching = search.value !== '', isInTable = byId('rows').matches(':focus-within');
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11.5px ${style.getPropertyValue('--mono')}`;
    pen.strokeStyle = ink;
    pen.lineWidth = 1.5;
    const characterWidth = pen.measureText('m').width, first = topOf(0);
    boxes.forEach((row, depth) => {
        const y = first + depth * (isInverted ? ROW : -ROW);
        if (y < -ROW || y > height)
            return;
        pen.globalAlpha = depth < zoomed.depth ? 0.55 : 1;
        for (const {frame, x, width: wide} of row) {
            pen.fillStyle = frame && frame.func.isMatch ? found
                : frame && !isSearching ? colourOf(frame.func) : dimmed;
            pen.fillRect(x, y, wide > 3 ? wide - 1 : wide, ROW - 1);
            if (!frame)
                continue;
            const {name} = frame.func, room = Math.floor((wide - 7) / characterWidth);
            if (room >= 3) {
                pen.fillStyle = isSearching && !frame.func.isMatch ? ink : '#1c1610';
                pen.fillText(name.length > room ? `${name.slice(0, room - 1)}…` : name,
                    x + 4, y + 13, wide - 6);
            }
            if (frame === hovered || frame === marked || (isInTable && frame.func === chosen))
                pen.strokeRect(x + 0.5, y + 0.5, Math.max(wide - 2, 0.5), ROW - 2);
        }
    });
}

/** @param {MouseEvent} event */
function frameAt({offsetX, offsetY}) {
    const depth = Math.floor((offsetY - topOf(0)) / ROW) * (isInverted ? 1 : -1);
    const box = (boxes[depth] || []).find(({x, width}) => offsetX >= x && offsetX < x + width);
    return box ? box.frame : null;
}

/** @param {Frame} frame */
function describeFrame(frame) {
    const ofZoomed = zoomed !== root && frame.depth > zoomed.depth
        ? ` (${percent(frame.period, zoomed.period)} of the zoomed frame)` : '';
    return `${percent(frame.period)}${ofZoomed} · ${describe(frame, true)}`;
}

/** @param {MouseEvent?} event */
function hover(event) {
    const frame = event && frameAt(event);
    tip.hidden = !frame;
    canvas.style.cursor = frame ? 'pointer' : '';
    if (frame !== hovered) {
        hovered = frame;
        if (frame)
            tip.replaceChildren(element('h2', '', frame.func.name.slice(0, 1000)),
                element('div', '', describeFrame(frame)),
                element('small', '', locationOf(frame.func)));
        paint();
    }
    if (event && frame) {
        const left = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 16);
        Object.assign(tip.style, {left: `${Math.max(left, 0)}px`, top: `${event.clientY + 18}px`});
    }
}

/** @param {Frame} frame */
function moveCursor(frame) {
    cursor = frame;
    const y = topOf(frame.depth);
    graph.scrollTop += Math.min(y - ROW, 0) + Math.max(y + 2 * ROW - graph.clientHeight, 0);
    byId('status').textContent = frame === root
        ? 'Click a frame to zoom, or use the arrow keys and Enter. Press ? for all keys.'
        : `${describeFrame(frame)} · ${frame.func.name}`;
    if (frame !== root)
        choose(frame.func);
    paint();
}

/** @param {Frame} frame */
function zoom(frame) {
    zoomed = frame;
    byId('reset').toggleAttribute('disabled', frame === root);
    hover(null);
    layOut();
    const y = topOf(frame.depth); // scroll so that its callees get the most room
    graph.scrollTop += isInverted ? y - 4 * ROW : y + 5 * ROW - graph.clientHeight;
    moveCursor(frame);
}

/**
 * The frame to which an arrow key moves. Left and right also reach siblings too thin to draw.
 * @param {string} key
 */
function neighbour(key) {
    const callees = cursor.depth < zoomed.depth
        ? [boxes[cursor.depth + 1][0].frame] : profile.children(cursor);
    if (key === 'ArrowUp' || key === 'ArrowDown')
        return (key === 'ArrowUp') === isInverted ? cursor.parent
            : callees.reduce((a, b) => a && b && a.period >= b.period ? a : b, null);
    if (!cursor.parent || cursor.depth <= zoomed.depth)
        return null;
    const step = key === 'ArrowLeft' ? -1 : 1, siblings = profile.children(cursor.parent);
    const row = (boxes[cursor.depth] || []).map(box => box.frame).filter(Boolean);
    return siblings[siblings.indexOf(cursor) + step] ||
        (row.includes(cursor) ? row[row.indexOf(cursor) + step] : null);
}

/** Rebuilds the graph, and keeps the zoom on as much of the same call path as still exists. */
function rebuild(keepsZoom = false) {
    const names = [];
    for (let frame = zoomed; keepsZoom && frame.parent; frame = frame.parent)
        names.push(frame.func.name);
    let target = root = profile.root(isInverted);
    for (const name of names.reverse()) {
        const child = profile.children(target).find(({func}) => func.name === name);
        if (!child)
            break;
        target = child;
    }
    byId('upright').setAttribute('aria-pressed', `${!isInverted}`);
    byId('inverted').setAttribute('aria-pressed', `${isInverted}`);
    zoom(target);
}

// ---- The tables

/** @type {WeakMap<Element, Func>} */
const functionOfRow = new WeakMap();
/** @type {Map<HTMLElement, () => void>} For each table, the function that adds its next rows. */
const extenders = new Map();
const lastRows = new IntersectionObserver(entries => {
    for (const {isIntersecting, target} of entries) {
        const extend = target.parentElement && extenders.get(target.parentElement);
        if (isIntersecting && extend)
            extend();
        if (isIntersecting || !extend)
            lastRows.unobserve(target);
    }
});

/**
 * Fills a table. Its rows are made only as the reader scrolls near them.
 * @template T @param {string} id @param {T[]} items @param {(item: T) => HTMLElement} rowOf
 * @param {string} ifNone
 */
function fill(id, items, rowOf, ifNone) {
    const body = byId(id);
    const extend = () => {
        const shown = body.children.length;
        body.append(...items.slice(shown, shown + ROWS_AT_ONCE).map(rowOf));
        if (body.children.length < items.length)
            lastRows.observe(body.children[body.children.length - 10]);
    };
    body.replaceChildren();
    extenders.set(body, extend);
    extend();
    if (items.length > 0)
        body.children[0].setAttribute('tabindex', '0');
    else
        body.append(element('tr', '', element('td', '', element('small', '', ifNone))));
}

/** @param {Func} func @param {Weight[]} weights @param {HTMLElement[]} more */
function functionRow(func, weights, ...more) {
    const cells = weights.map(weight => {
        const cell = element('td', 'weight', element('b', '', percent(weight.period)),
            element('small', '', isSome(weight) ? describe(weight) : ''));
        cell.style.setProperty('--share', `${100 * weight.period / root.period || 0}%`);
        cell.title = describe(weight, true);
        return cell;
    });
    const row = element('tr', '', ...cells, element('td', 'name', func.name), ...more);
    row.title = func.name;
    row.tabIndex = -1;
    row.setAttribute('aria-current', `${func === chosen}`);
    functionOfRow.set(row, func);
    return row;
}

/** @type {Record<string, (a: Func, b: Func) => number>} */
const columns = {
    self: (a, b) => b.self.period - a.self.period || b.total.period - a.total.period,
    total: (a, b) => b.total.period - a.total.period || b.self.period - a.self.period,
    name: (a, b) => compare(a.name, b.name),
    object: (a, b) => compare(baseName(a.object), baseName(b.object)) || columns.self(a, b),
};

function showTable() {
    const {column, isReversed} = order, sign = isReversed ? -1 : 1;
    const listed = profile.functions
        .filter(func => func !== profile.all && isSome(func.total) && (func.isMatch || !search.value))
        .sort((a, b) => sign * columns[column](a, b) || columns.name(a, b));
    for (const name of Object.keys(columns)) {
        const heading = /** @type {HTMLElement} */ (byId(`by-${name}`).parentElement);
        const descends = (name === 'self' || name === 'total') !== isReversed;
        if (name === column)
            heading.setAttribute('aria-sort', descends ? 'descending' : 'ascending');
        else
            heading.removeAttribute('aria-sort');
    }
    fill('rows', listed, func => functionRow(func, [func.self, func.total],
        element('td', 'object', baseName(func.object))), 'No function matches');
    byId('functions').scrollTop = 0;
    return listed;
}

/** @param {Func} func */
function locationOf(func) {
    return [func.object, func.file].filter(Boolean).join(' · ');
}

/** @param {Func?} func */
function choose(func) {
    chosen = func;
    byId('detail').hidden = !func;
    if (!func)
        return;
    for (const row of byId('rows').children)
        row.setAttribute('aria-current', `${functionOfRow.get(row) === func}`);
    byId('chosen').textContent = func.name;
    byId('facts').textContent = `Total ${percent(func.total.period)} · ${describe(func.total, true)}
        Self ${percent(func.self.period)} · ${describe(func.self, true)}\n${locationOf(func)}`;
    const [callers, callees] = profile.calls(func);
    fill('callers', callers, call => functionRow(call.func, [call]), 'None: it is a root');
    fill('callees', callees, call => functionRow(call.func, [call]), 'None');
    byId('detail').scrollTop = 0;
}

/** @param {Element?} row */
function focusRow(row) {
    const func = row && functionOfRow.get(row);
    if (!func || !(row instanceof HTMLElement) || !row.parentElement)
        return;
    row.parentElement.querySelectorAll('[tabindex="0"]').forEach(
        other => other.setAttribute('tabindex', '-1'));
    row.tabIndex = 0;
    row.focus();
    if (row.parentElement.id === 'rows')
        choose(func);
    paint();
}

function focusCalls() {
    focusRow(byId('detail').querySelector('tr[tabindex]'));
}

/** @param {Element?} row */
function follow(row) {
    const func = row && functionOfRow.get(row);
    if (func && byId('detail').contains(row)) {
        choose(func);
        focusCalls();
    } else {
        focusRow(row);
    }
}

// ---- Search and choices

/** A name matches as plain text, so that `operator[]` is found, or as a regular expression. */
function applySearch() {
    const text = search.value, ignoresCase = text === text.toLowerCase();
    let pattern = null;
    try {
        pattern = new RegExp(text, ignoresCase ? 'i' : '');
    } catch (error) {
        // It is not a valid regular expression, so it matches only as text.
    }
    const named = text.startsWith('[') && profile.functions.some(({name}) => name === text);
    for (const func of profile.functions)
        func.isMatch = text !== '' && func !== profile.all &&
            ((ignoresCase ? func.name.toLowerCase() : func.name).includes(text) ||
             (!named && pattern !== null && pattern.test(func.name)));
    const matched = profile.matched();
    byId('matched').textContent = text && `${percent(matched.period)} matched · ${describe(matched)}`;
    return showTable();
}

function applyChoices() {
    const thread = menu('thread'), label = menu('label');
    profile.weigh(data.threads.map(names => [thread, label].every(
        (choice, i) => choice.selectedIndex <= 0 || choice.value === names[i])));
    const whole = profile.all.total, name = chosen && chosen.name;
    byId('total').textContent = (profile.event.name === 'samples' ? '' : `${profile.event.name} · `) +
        describe(whole, true) +
        (whole.period < profile.event.period
            ? ` · ${percent(whole.period, profile.event.period)} of the event` : '');
    document.body.style.setProperty('--weight-width',
        `${Math.min(96 + 6.3 * describe(whole).length, 280)}px`);
    chosen = null;
    rebuild(true);
    const listed = applySearch();
    choose(listed.find(func => func.name === name) || listed[0] || null);
    paint();
}

/**
 * Lists the threads (0) or labels (1), heaviest first.
 * @param {string} id @param {number} part
 */
function offer(id, part) {
    /** @type {Map<string, number>} */
    const periods = new Map();
    for (const {thread, period} of profile.paths) {
        const name = data.threads[thread][part];
        periods.set(name, (periods.get(name) || 0) + period);
    }
    const choice = menu(id), before = choice.selectedIndex > 0 ? choice.value : null;
    choice.replaceChildren(new Option(`All ${grouped(periods.size)}`));
    for (const [name, period] of [...periods].sort((a, b) => b[1] - a[1]))
        choice.append(new Option(`${name} · ${percent(period, profile.event.period)}`, name,
            false, name === before && periods.size > 1));
    /** @type {HTMLElement} */ (choice.parentElement).hidden = periods.size < 2;
}

function showEvent() {
    const {samples, period, wholeSamples, cutSamples, cutPeriod, notes} = profile.event;
    const [tone, verdict] = samples === 0 && period === 0 ? ['warn', 'No samples']
        : cutSamples > 0 ? ['warn', `${percent(cutPeriod, period)} of the weight has cut stacks`]
        : wholeSamples === samples ? ['good', 'All stacks complete']
        : wholeSamples > 0 ? ['', `${percent(wholeSamples, samples)} of stacks complete, the rest not judged`]
        : ['', 'Stacks not judged'];
    byId('verdict').className = data.isPartial ? 'warn' : tone;
    byId('verdict').textContent = (data.isPartial ? 'Partial result · ' : '') + verdict;
    // The page has a menu of events, so the note about --event is left out.
    const lines = notes.filter(note => !/^Showing .* --event chooses /.test(note))
        .map(note => element('div', '', note));
    const rest = lines.length > NOTES_IN_SIGHT + 1 ? lines.splice(NOTES_IN_SIGHT) : [];
    if (rest.length > 0)
        lines.push(element('details', '', element('summary', '', `${rest.length} more notes`), ...rest));
    byId('notes').replaceChildren(...lines);
    byId('functions').classList.toggle('plain', !profile.functions.some(func => func.object));
    offer('thread', 0);
    offer('label', 1);
    applyChoices();
}

/** @param {boolean} dark */
function setTheme(dark) {
    isDark = document.documentElement.classList.toggle('dark', dark);
    for (const func of profile.functions)
        func.colour = '';
    paint();
}

/** @param {boolean} inverted */
function setInverted(inverted) {
    isInverted = inverted;
    rebuild();
}

function clearSearch() {
    search.value = '';
    applySearch();
    paint();
}

/** @type {Record<string, () => void>} */
const shortcuts = {
    '/': () => (search.focus(), search.select()),
    '?': () => keys.showModal(),
    0: () => zoom(root),
    c: focusCalls,
    d: () => setTheme(!isDark),
    g: () => graph.focus(),
    i: () => setInverted(!isInverted),
    t: () => focusRow(byId('rows').querySelector('[tabindex="0"]')),
    Backspace: () => zoom(zoomed.parent || root),
    Escape: () => search.value ? clearSearch() : zoom(root),
};

/** @param {KeyboardEvent} event @returns {(() => void)?} */
function actionOf({key, target}) {
    if (target === search)
        return key === 'Enter' ? shortcuts.t
            : key === 'Escape' ? () => (clearSearch(), graph.focus()) : null;
    if (target instanceof HTMLSelectElement)
        return null;
    if (target instanceof HTMLTableRowElement && ['ArrowUp', 'ArrowDown', 'Enter'].includes(key)) {
        const isCall = byId('detail').contains(target);
        const rows = [...byId(isCall ? 'detail' : 'rows').querySelectorAll('tr[tabindex]')];
        return key === 'Enter' ? (isCall ? () => follow(target) : focusCalls)
            : () => focusRow(rows[rows.indexOf(target) + (key === 'ArrowUp' ? -1 : 1)]);
    }
    if (target === graph && key === 'Enter')
        return () => zoom(cursor);
    if ((target === graph || target === document.body) && key.startsWith('Arrow'))
        return () => (graph.focus(), moveCursor(neighbour(key) || cursor));
    return shortcuts[key] || null;
}

function start() {
    document.title = `${data.title} · clearfiber`;
    byId('title').textContent = data.title;
    menu('event').append(...data.events.map(event => new Option(event.name)));
    /** @type {HTMLElement} */ (byId('event').parentElement).hidden = data.events.length < 2;
    byId('event').onchange = () => {
        profile = new Profile(data.events[menu('event').selectedIndex]);
        showEvent();
    };
    byId('thread').onchange = byId('label').onchange = applyChoices;
    byId('upright').onclick = () => setInverted(false);
    byId('inverted').onclick = () => setInverted(true);
    byId('reset').onclick = shortcuts[0];
    byId('theme').onclick = shortcuts.d;
    byId('show-keys').onclick = shortcuts['?'];
    for (const column of Object.keys(columns)) {
        byId(`by-${column}`).onclick = () => {
            order = {column, isReversed: order.column === column && !order.isReversed};
            showTable();
        };
    }
    for (const id of ['rows', 'callers', 'callees'])
        byId(id).onclick = ({target}) => follow(/** @type {Element} */ (target).closest('tr'));
    search.oninput = () => (applySearch(), paint());
    canvas.onmousemove = hover;
    canvas.onmouseleave = () => hover(null);
    canvas.onclick = event => {
        const frame = frameAt(event);
        if (frame)
            zoom(frame);
    };
    graph.onscroll = graph.onfocus = graph.onblur = paint;
    document.onkeydown = event => {
        const isOurs = !keys.open && !event.ctrlKey && !event.metaKey && !event.altKey;
        const action = isOurs && actionOf(event);
        if (action) {
            event.preventDefault();
            action();
        }
    };
    const scheme = matchMedia('(prefers-color-scheme: dark)');
    scheme.onchange = () => setTheme(scheme.matches);
    setTheme(scheme.matches);
    showEvent();
    new ResizeObserver(layOut).observe(graph);
}

start();
