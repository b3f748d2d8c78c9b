// The chosen range of time, which is the view's field `time`: a value of `report --time`.
/* global Times, data, hooks, notice, view */
/* exported timeRange, times */
'use strict';

/** @type {Times?} Of the chosen event; null if its samples have no times. */
let times = null;
/** @type {Slices?} Null for all of the time. */
let timeRange = null;
/** @type {Weight[]?} Each path's, in that range. */
let weightsInRange = null;

/** @param {Profile} profile */
function narrowInTime(profile) {
    const {timeline} = profile.event, wanted = view.get('time');
    const isNew = !times || times.paths !== profile.paths, last = timeRange;
    if (isNew)
        times = timeline ? new Times(timeline, profile.paths) : null;
    timeRange = times && wanted ? times.parse(wanted) : null;
    notice('time', !wanted || timeRange ? '' : times
        ? `“${wanted}” is no range of this recording’s seconds, so this is all of it.`
        : 'These samples have no times, so this is all of them.');
    if (!times || !timeRange)
        weightsInRange = null;
    else if (isNew || !last || last.start !== timeRange.start || last.end !== timeRange.end)
        weightsInRange = times.weights(timeRange);
    return weightsInRange || profile.paths;
}

if (data.events[0].timeline !== undefined) {
    hooks.weighedBy.push('time');
    hooks.pathWeights = narrowInTime;
}
