// The top of the page: the title, how far the stacks can be trusted, the total and the notes.
/* global byId, counted, data, describe, element, percent, profile, setPressed, toggle, view,
    whenChanged */
'use strict';

/** As CLF_NOTABLE_PERCENT in profile/notes.h. */
const NOTABLE_SHARE = 0.005;

function showVerdict() {
    const {samples, period, wholeSamples, cutSamples, cutPeriod} = profile.event;
    const [tone, verdict] = samples === 0 && period === 0 ? ['warn', 'No samples']
        : cutSamples > 0 ? [cutPeriod < NOTABLE_SHARE * period ? '' : 'warn',
            `${percent(cutPeriod, period)} of the weight has cut stacks`]
        : wholeSamples === samples ? ['good', 'All stacks complete']
        : wholeSamples > 0 ? ['', `${percent(wholeSamples, samples)} of stacks complete, the rest not judged`]
        : ['', 'Stacks not judged'];
    byId('verdict').className = data.isPartial ? 'warn' : tone;
    byId('verdict').textContent = (data.isPartial ? 'Partial result · ' : '') + verdict;
}

/** Until the reader asks for all the notes, only those that matter show, in brief. */
function showNotes() {
    // The page has a menu of events, so the note about --event is left out.
    const notes = profile.event.notes.filter(([whole]) => !/^(Before: |After: )?Showing .* --event chooses /.test(whole));
    const isOpen = view.get('notes') === '1';
    const lines = notes.map(([whole, brief]) => isOpen ? whole : brief).filter(Boolean);
    byId('notes').replaceChildren(...lines.map(line => Object.assign(element('div', '', line), {title: isOpen ? '' : line})));
    byId('notes').classList.toggle('open', isOpen);
    byId('all-notes').hidden = notes.length === 0;
    byId('all-notes').textContent = counted(notes.length, 'note');
    setPressed('all-notes', isOpen);
}

function showTotal() {
    const {name, period} = profile.event, whole = profile.all.total, amount = describe(whole);
    byId('total').textContent = [amount.endsWith(` ${name}`) || name === 'samples' ? '' : name, amount,
        whole.period < period ? `${percent(whole.period, period)} of the event` : '']
        .filter(Boolean).join(' · ');
}

document.title = `${data.title} · clearfiber`;
byId('title').textContent = byId('title').title = data.title;
byId('all-notes').onclick = () => toggle('notes');
whenChanged(['profile'], showVerdict);
whenChanged(['profile', 'notes'], showNotes);
whenChanged(['weights'], showTotal);
