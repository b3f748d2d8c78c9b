// The top of the page: the title, how far the stacks can be trusted, the total and the notes.
/* global byId, data, describe, element, percent, profile, whenChanged */
'use strict';

const NOTES_IN_SIGHT = 2;

function showVerdict() {
    const {samples, period, wholeSamples, cutSamples, cutPeriod} = profile.event;
    const [tone, verdict] = samples === 0 && period === 0 ? ['warn', 'No samples']
        : cutSamples > 0 ? ['warn', `${percent(cutPeriod, period)} of the weight has cut stacks`]
        : wholeSamples === samples ? ['good', 'All stacks complete']
        : wholeSamples > 0 ? ['', `${percent(wholeSamples, samples)} of stacks complete, the rest not judged`]
        : ['', 'Stacks not judged'];
    byId('verdict').className = data.isPartial ? 'warn' : tone;
    byId('verdict').textContent = (data.isPartial ? 'Partial result · ' : '') + verdict;
}

function showNotes() {
    // The page has a menu of events, so the note about --event is left out.
    const lines = profile.event.notes.filter(note => !/^Showing .* --event chooses /.test(note))
        .map(note => element('div', '', note));
    const rest = lines.length > NOTES_IN_SIGHT + 1 ? lines.splice(NOTES_IN_SIGHT) : [];
    if (rest.length > 0)
        lines.push(element('details', '', element('summary', '', `${rest.length} more notes`), ...rest));
    byId('notes').replaceChildren(...lines);
}

function showTotal() {
    const {name, period} = profile.event, whole = profile.all.total, amount = describe(whole);
    byId('total').textContent = [amount.endsWith(` ${name}`) || name === 'samples' ? '' : name, amount,
        whole.period < period ? `${percent(whole.period, period)} of the event` : '']
        .filter(Boolean).join(' · ');
}

document.title = `${data.title} · clearfiber`;
byId('title').textContent = data.title;
whenChanged(['profile'], showVerdict);
whenChanged(['profile'], showNotes);
whenChanged(['weights'], showTotal);
