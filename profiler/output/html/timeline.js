// The timeline above the graph, and choosing a range in it by pointer, by keys or by typing.
/* global THREAD_FIELDS, byId, change, columnsOf, data, duration, element, endGesture, hooks, inUnits,
    laneOfPlot, laneRows, menu, profile, roundUp, setPressed, tickMarks, timeRange, times, totalRow,
    view, whenChanged */
'use strict';

const KEY_STEPS = 50; // at most, across the timeline
const TICK_PIXELS = 70;

/** @type {Slices} What the charts show: all of the time, or the view's field `span`. */
let timeSpan = {start: 0, end: 1};
/** @type {Columns} They cover the span. */
let timeColumns = {start: 0, end: 1, width: 1, count: 1};

/** @param {string} tag @param {string} id @param {(string|Node)[]} content */
const identified = (tag, id, ...content) => Object.assign(element(tag, '', ...content), {id});
const timeInput = Object.assign(document.createElement('input'),
    {id: 'time', spellcheck: false, autocomplete: 'off', title: 'The same samples, for clearfiber report'});

/**
 * Chooses a range. The charts stay magnified only if they show all of it.
 * @param {Slices?} slices Null for all of the time.
 */
function chooseTime(slices, gesture = '') {
    if (!times)
        return;
    const {whole} = times, {start, end} = slices || whole;
    change({time: start === whole.start && end === whole.end ? '' : times.option({start, end}), match: '',
        span: start >= timeSpan.start && end <= timeSpan.end && slices ? view.get('span') : ''}, gesture);
}

/** @param {Slices} slices @param {string} gesture */
function chooseInSpan(slices, gesture) {
    const start = Math.max(slices.start, timeSpan.start), end = Math.min(slices.end, timeSpan.end);
    if (start < end)
        chooseTime({start, end}, gesture);
}

function magnify() {
    if (times && timeRange)
        change({span: times.option(timeRange)});
}

/** The index in THREAD_FIELDS of what the lanes show, or -1 if they are folded away. */
function lanesPart() {
    const offered = THREAD_FIELDS.map(field => !menu(field).closest('[hidden]'));
    const wanted = THREAD_FIELDS.indexOf(view.get('lanes'));
    THREAD_FIELDS.forEach((field, part) => byId(`lanes-${field}`).hidden = !offered[part]);
    return view.get('lanes') === 'none' ? -1 : offered[wanted] ? wanted : offered.indexOf(true);
}

function showTicks() {
    const room = Math.max(byId('time-axis').clientWidth / TICK_PIXELS, 3);
    byId('time-axis').replaceChildren(...times ? tickMarks(times, timeColumns, room) : []);
}

function findColumns() {
    byId('timeline').hidden = !times;
    byId('no-times').hidden = !!times;
    if (!times)
        return;
    timeSpan = times.parse(view.get('span')) || times.whole;
    timeColumns = columnsOf(times, timeSpan);
    showTicks();
}

function showTotalActivity() {
    byId('time-total').replaceChildren(...times ? [totalRow(times, timeColumns)] : []);
}

function showLanes() {
    const part = lanesPart();
    THREAD_FIELDS.forEach((field, i) => setPressed(`lanes-${field}`, i === part));
    byId('lanes').replaceChildren(...times && part >= 0 ? laneRows(times, timeColumns, part) : []);
}

function showReadout() {
    if (!times)
        return;
    const {sliceLength, stepsInDoubling} = times.data;
    byId('time-readout').textContent = byId('time-readout').title = [
        timeRange ? `${duration(times.timeOf(timeRange.end) - times.timeOf(timeRange.start))} chosen` : 'Drag to narrow',
        timeRange && stepsInDoubling && `weights within ${Math.ceil(100 * (2 ** (1 / stepsInDoubling) - 1))}%`,
        `resolution ${duration(sliceLength)}`,
        /^off-?cpu/.test(profile.event.name) && 'each sleep counts whole, at one moment',
    ].filter(Boolean).join(' · ');
}

function showRange() {
    if (!times)
        return;
    const {start, end} = timeColumns, shown = timeRange || timeColumns, {style} = byId('time-charts');
    style.setProperty('--from', `${100 * Math.max((shown.start - start) / (end - start), 0)}%`);
    style.setProperty('--until', `${100 * Math.min((shown.end - start) / (end - start), 1)}%`);
    byId('time-charts').classList.toggle('narrowed', !!timeRange);
    byId('magnify').setAttribute('aria-disabled', `${!timeRange || times.option(timeRange) === times.option(timeSpan)}`);
    byId('all-time').setAttribute('aria-disabled', `${!view.get('time') && !view.get('span')}`);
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
 * A drag chooses the columns that it covers, and a click all of the time that is shown.
 * @param {PointerEvent} down
 */
function dragInTime(down) {
    const charts = byId('time-charts'), first = columnAt(down);
    if (down.button !== 0 || !(down.target instanceof Element) || !down.target.closest('.plot, #time-axis'))
        return;
    let hasMoved = false;
    charts.setPointerCapture(down.pointerId);
    charts.onpointermove = event => {
        const {start, width} = timeColumns, last = columnAt(event);
        hasMoved = hasMoved || Math.abs(event.clientX - down.clientX) > 2;
        if (hasMoved)
            chooseInSpan({start: start + Math.min(first, last) * width,
                end: start + (Math.max(first, last) + 1) * width}, 'time');
    };
    charts.onpointerup = charts.onpointercancel = ({type}) => {
        if (!hasMoved && type === 'pointerup')
            chooseTime(timeSpan);
        charts.onpointerup = charts.onpointercancel = null;
        charts.onpointermove = pointInTime;
        endGesture();
    };
}

/** @param {PointerEvent} event */
function pointInTime(event) {
    const plot = event.target instanceof Element && event.target.closest('.plot'), lane = plot && laneOfPlot.get(plot);
    if (!times || !lane) {
        showReadout();
        return;
    }
    const {start, width} = timeColumns, column = columnAt(event), slice = start + column * width;
    byId('time-readout').textContent = `${inUnits(lane.periods[column])} in the ${
        duration(times.timeOf(slice + width) - times.timeOf(slice))} from ${times.seconds(slice)} s · ${lane.name}`;
}

/**
 * Left and right move the range, and with Shift its end. Enter magnifies it.
 * @param {KeyboardEvent} event
 */
function pressInTime(event) {
    const {key, shiftKey} = event, sign = key === 'ArrowLeft' ? -1 : key === 'ArrowRight' ? 1 : 0;
    const isOurs = sign || (timeRange && ['Enter', 'Escape'].includes(key));
    if (!isOurs || event.ctrlKey || event.metaKey || event.altKey)
        return;
    event.preventDefault();
    const step = timeColumns.width * roundUp(timeColumns.count / KEY_STEPS);
    const {start, end} = timeRange || timeColumns;
    const isAllShown = start <= timeSpan.start && end >= timeSpan.end;
    if (key === 'Enter') {
        magnify();
    } else if (key === 'Escape') {
        chooseTime(null);
    } else if (shiftKey) {
        const less = end - start > step ? step : Math.floor((end - start) / 2);
        chooseInSpan({start, end: sign > 0 ? end + step : end - less}, 'time keys');
    } else if (isAllShown) {
        chooseInSpan(sign > 0 ? {start, end: start + step} : {start: end - step, end}, 'time keys');
    } else {
        const by = sign * Math.min(step, end - start, sign > 0 ? timeSpan.end - end : start - timeSpan.start);
        chooseInSpan({start: start + by, end: end + by}, 'time keys');
    }
}

function takeTypedTime() {
    const text = timeInput.value.trim(), slices = times && times.parse(text);
    if (slices || !text)
        chooseTime(slices);
    else
        change({time: text, span: ''}); // which says what is wrong with it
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
                element('span', 'pair', timeInput, identified('button', 'magnify', 'Magnify'),
                    identified('button', 'all-time', 'All time'))),
            charts),
        identified('small', 'no-times', 'No timeline: the input does not say when each sample was taken.'));
    byId('timeline').setAttribute('aria-label', 'Timeline');
    timeInput.setAttribute('aria-label', 'Range of time, in seconds');
    charts.setAttribute('role', 'application');
    charts.setAttribute('aria-label', 'Timeline. Left and right move the range, and with Shift its end. Enter magnifies it.');
    Object.assign(charts, {tabIndex: 0, onpointerdown: dragInTime, onpointermove: pointInTime,
        onpointerleave: showReadout, onkeydown: pressInTime, onblur: endGesture});
    Object.assign(byId('magnify'), {onclick: magnify, title: 'Stretch the range across the timeline, to choose within it'});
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
        help: 'Go to the timeline. Left and right move the range, with Shift its end; Enter magnifies it, and Escape clears it'});
    new ResizeObserver(showTicks).observe(byId('time-axis'));
    whenChanged(['profile', 'span'], findColumns, 'columns');
    whenChanged(['columns', 'thread', 'label', 'found'], showTotalActivity);
    whenChanged(['columns', 'thread', 'label', 'lanes'], showLanes);
    whenChanged(['columns', 'time'], showRange);
}

if (data.events[0].timeline !== undefined)
    offerTimeline();
