// The top of the page: the title, how far the stacks can be trusted, the total and the notes.
/* global byId, counted, data, describe, element, percent, profile, toggle, view, whenChanged */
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

/** The first notes get a line each until the reader asks for more, so that the graph keeps its room. */
function showNotes() {
    // The page has a menu of events, so the note about --event is left out.
    const notes = profile.event.notes.filter(note => !/^Showing .* --event chooses /.test(note));
    const isOpen = view.get('notes') === '1', more = notes.length - NOTES_IN_SIGHT;
    byId('notes').replaceChildren(...notes.map((note, i) =>
        Object.assign(element('div', '', note), {hidden: !isOpen && i >= NOTES_IN_SIGHT})));
    byId('all-notes').hidden = notes.length === 0;
    byId('all-notes').classList.toggle('open', isOpen);
    byId('more-notes').textContent = isOpen ? 'Less' : more > 0 ? counted(more, 'more note') : 'More';
    byId('more-notes').setAttribute('aria-expanded', `${isOpen}`);
    offerMoreNotes();
}

function offerMoreNotes() {
    const lines = /** @type {HTMLElement[]} */ ([...byId('notes').children]);
    byId('more-notes').style.visibility = view.get('notes') === '1' ||
        lines.some(line => line.hidden || line.scrollWidth > line.clientWidth) ? '' : 'hidden';
}

function showTotal() {
    const {name, period} = profile.event, whole = profile.all.total, amount = describe(whole);
    byId('total').textContent = [amount.endsWith(` ${name}`) || name === 'samples' ? '' : name, amount,
        whole.period < period ? `${percent(whole.period, period)} of the event` : '']
        .filter(Boolean).join(' · ');
}

document.title = `${data.title} · clearfiber`;
byId('title').textContent = data.title;
byId('more-notes').onclick = () => toggle('notes');
addEventListener('resize', offerMoreNotes);
whenChanged(['profile'], showVerdict);
whenChanged(['profile', 'notes'], showNotes);
whenChanged(['weights'], showTotal);
