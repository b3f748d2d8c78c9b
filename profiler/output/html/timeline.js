// The timeline above the graph, and choosing a range in it by pointer, by keys or by typing.
/* global THREAD_FIELDS, byId, change, columnsOf, data, duration, element, endGesture, hooks, inUnits,
    laneRows, menu, profile, roundUp, setPressed, tickMarks, timeRange, times, totalRow, view,
    whenChanged */
'use strict';

const KEY_STEPS = 50; // at most, across the timeline
const TICK_PIXELS = 90;

/** @type {Columns} */
let timeColumns = {start: 0, end: 1, width: 1, count: 1};
let periodInColumn = new Float64Array(0);

/** @param {string} tag @param {string} id @param {(string|Node)[]} content */
const identified = (tag, id, ...content) => Object.assign(element(tag, '', ...content), {id});
const timeInput = Object.assign(document.createElement('input'),
    {id: 'time', spellcheck: false, autocomplete: 'off', title: 'The same samples, for clearfiber report'});

/** @param {Slices?} slices */
function chooseTime(slices, gesture = '') {
    if (!times)
        return;
    const {whole} = times;
    const start = Math.max((slices || whole).start, whole.start), end = Math.min((slices || whole).end, whole.end);
    const isWhole = start === whole.start && end === whole.end;
    if (start < end)
        change({time: isWhole ? '' : times.option({start, end}), match: ''}, gesture);
}

/** The index in THREAD_FIELDS of what the lanes show, or -1 if they are folded away. */
function lanesPart() {
    const offered = THREAD_FIELDS.map(field => !menu(field).closest('[hidden]'));
    const wanted = THREAD_FIELDS.indexOf(view.get('lanes'));
    THREAD_FIELDS.forEach((field, part) => byId(`lanes-${field}`).hidden = !offered[part]);
    return view.get('lanes') === 'none' ? -1 : offered[wanted] ? wanted : offered.indexOf(true);
}

function showTicks() {
    const room = Math.max(byId('time-axis').clientWidth / TICK_PIXELS, 2);
    byId('time-axis').replaceChildren(...times ? tickMarks(times, timeColumns, room) : []);
}

function showTotalActivity() {
    byId('timeline').hidden = !times;
    byId('no-times').hidden = !!times;
    if (!times)
        return;
    timeColumns = columnsOf(times);
    const {periods, row} = totalRow(times, timeColumns);
    periodInColumn = periods;
    byId('time-total').replaceChildren(row);
    showTicks();
}

function showLanes() {
    const part = lanesPart();
    THREAD_FIELDS.forEach((field, i) => setPressed(`lanes-${field}`, i === part));
    byId('lanes').replaceChildren(...times && part >= 0 ? laneRows(times, timeColumns, part) : []);
}

/** @param {number} column The one under the pointer, or -1. */
function showReadout(column = -1) {
    if (!times)
        return;
    const {sliceLength} = times.data, {start, width} = timeColumns, slice = start + column * width;
    byId('time-readout').textContent = column >= 0
        ? `${inUnits(periodInColumn[column])} in the ${duration(width * sliceLength)} from ${times.seconds(slice)} s`
        : [timeRange ? `${duration(times.timeOf(timeRange.end) - times.timeOf(timeRange.start))} chosen` : 'Drag to narrow',
            `resolution ${duration(sliceLength)}`,
            ...(/^off-?cpu/.test(profile.event.name) ? ['each sleep counts whole, at one moment'] : []),
        ].join(' · ');
}

function showRange() {
    if (!times)
        return;
    const {start, end} = timeColumns, shown = timeRange || timeColumns, {style} = byId('time-charts');
    style.setProperty('--from', `${100 * (shown.start - start) / (end - start)}%`);
    style.setProperty('--until', `${100 * (shown.end - start) / (end - start)}%`);
    byId('time-charts').classList.toggle('narrowed', !!timeRange);
    byId('all-time').setAttribute('aria-disabled', `${!view.get('time')}`);
    timeInput.value = timeRange ? `--time ${times.option(timeRange)}` : '';
    timeInput.placeholder = `--time ${times.option(times.whole)}`;
    showReadout();
}

/** @param {MouseEvent} event */
function columnAt({clientX}) {
    const {left, width} = byId('time-axis').getBoundingClientRect(), {count} = timeColumns;
    return Math.min(Math.max(Math.floor(count * (clientX - left) / width), 0), count - 1);
}

/**
 * A drag chooses the columns that it covers, and a click all of the time.
 * @param {PointerEvent} down
 */
function dragInTime(down) {
    const charts = byId('time-charts'), first = columnAt(down);
    if (down.button !== 0 || !(down.target instanceof Element) || !down.target.closest('.plot'))
        return;
    let hasMoved = false;
    charts.setPointerCapture(down.pointerId);
    charts.onpointermove = event => {
        const {start, width} = timeColumns, last = columnAt(event);
        hasMoved = hasMoved || Math.abs(event.clientX - down.clientX) > 2;
        if (hasMoved)
            chooseTime({start: start + Math.min(first, last) * width,
                end: start + (Math.max(first, last) + 1) * width}, 'time');
    };
    charts.onpointerup = charts.onpointercancel = ({type}) => {
        if (!hasMoved && type === 'pointerup')
            chooseTime(null);
        charts.onpointerup = charts.onpointercancel = null;
        charts.onpointermove = pointInTime;
        endGesture();
    };
}

/** @param {PointerEvent} event */
function pointInTime(event) {
    showReadout(event.target instanceof Element && event.target.closest('.plot') ? columnAt(event) : -1);
}

/**
 * Left and right move the range, and with Shift its end.
 * @param {KeyboardEvent} event
 */
function pressInTime(event) {
    const {key, shiftKey} = event, sign = key === 'ArrowLeft' ? -1 : key === 'ArrowRight' ? 1 : 0;
    if (!times || event.ctrlKey || event.metaKey || event.altKey || !(sign || (key === 'Escape' && timeRange)))
        return;
    event.preventDefault();
    const {whole} = times, step = timeColumns.width * roundUp(timeColumns.count / KEY_STEPS);
    const {start, end} = timeRange || timeColumns;
    if (!sign) {
        chooseTime(null);
    } else if (shiftKey) {
        const less = end - start > step ? step : Math.floor((end - start) / 2);
        chooseTime({start, end: sign > 0 ? end + step : end - less}, 'time keys');
    } else if (!timeRange) {
        chooseTime(sign > 0 ? {start, end: start + step} : {start: end - step, end}, 'time keys');
    } else {
        const by = sign * Math.min(step, end - start, sign > 0 ? whole.end - end : start - whole.start);
        chooseTime({start: start + by, end: end + by}, 'time keys');
    }
}

function takeTypedTime() {
    const text = timeInput.value.trim(), slices = times && times.parse(text);
    if (slices || !text)
        chooseTime(slices);
    else
        change({time: text}); // which says what is wrong with it
    showRange();
}

function offerTimeline() {
    const laneButtons = THREAD_FIELDS.map((field, part) => Object.assign(
        identified('button', `lanes-${field}`, `By ${field}`),
        {onclick: () => change({lanes: lanesPart() === part ? 'none' : field})}));
    const charts = identified('div', 'time-charts',
        element('div', 'pinned', element('div', 'lane', element('span', ''), identified('div', 'time-axis')),
            identified('div', 'time-total')),
        identified('div', 'lanes'));
    byId('above-graph').append(
        identified('section', 'timeline',
            identified('div', 'time-tools', element('span', 'pair', ...laneButtons),
                identified('small', 'time-readout'),
                element('span', 'pair', timeInput, identified('button', 'all-time', 'All time'))),
            charts),
        identified('small', 'no-times', 'No timeline: the input does not say when each sample was taken.'));
    byId('timeline').setAttribute('aria-label', 'Timeline');
    timeInput.setAttribute('aria-label', 'Range of time, in seconds');
    charts.setAttribute('role', 'application');
    charts.setAttribute('aria-label', 'Timeline. Left and right move the range, and with Shift its end.');
    Object.assign(charts, {tabIndex: 0, onpointerdown: dragInTime, onpointermove: pointInTime,
        onpointerleave: () => showReadout(), onkeydown: pressInTime, onblur: endGesture});
    byId('all-time').onclick = () => chooseTime(null);
    timeInput.onchange = takeTypedTime;
    timeInput.onkeydown = event => {
        event.stopPropagation(); // letters here are not shortcuts
        if (event.key === 'Escape') {
            showRange();
            charts.focus();
        }
    };
    hooks.keys.push({key: 'a', run: () => charts.focus(),
        help: 'Go to the timeline. Left and right move the range, with Shift its end, and Escape clears it'});
    new ResizeObserver(showTicks).observe(byId('time-axis'));
    whenChanged(['profile', 'thread', 'label', 'search', 'regex', 'names'], showTotalActivity);
    whenChanged(['profile', 'thread', 'label', 'lanes'], showLanes);
    whenChanged(['profile', 'time'], showRange);
}

if (data.events[0].timeline !== undefined)
    offerTimeline();
