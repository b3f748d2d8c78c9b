// A table of any length. Only the rows near the screen exist, between two blank rows that stand for
// the rest. Rows come and go, so the keyboard's focus stays on the table, which points to a row.
/* global element */
/* exported List */
'use strict';

const LIST_ROW = 22; // as in report.css
const ROWS_BEYOND_SIGHT = 32;

class List {
    /**
     * @param {HTMLElement} body @param {HTMLElement} scroller
     * @param {{move?: (index: number) => void, click: (index: number) => void,
     *     enter: (index: number) => void, leave?: (step: number) => void}} on
     *     `leave` is for an arrow key that goes past either end.
     */
    constructor(body, scroller, on) {
        this.body = body;
        this.scroller = scroller;
        this.on = on;
        this.table = /** @type {HTMLTableElement} */ (body.parentElement);
        this.length = this.first = this.end = 0;
        this.active = -1;
        /** @type {(index: number) => HTMLElement[]} */
        this.cellsOf = () => [];
        scroller.addEventListener('scroll', () => this.draw());
        new ResizeObserver(() => this.draw()).observe(scroller);
        this.table.onkeydown = event => this.press(event);
        body.onclick = ({target, detail}) => {
            const row = /** @type {Element} */ (target).closest('tr[id]');
            if (row && detail <= 1) // after a first click, another row may be under the pointer
                on.click(this.first + /** @type {HTMLTableRowElement} */ (row).sectionRowIndex - 1);
        };
    }

    /** @param {number} length @param {(index: number) => HTMLElement[]} cellsOf @param {string} ifNone */
    show(length, cellsOf, ifNone) {
        Object.assign(this, {length, cellsOf, first: 0, end: 0});
        this.table.setAttribute('aria-rowcount', `${length + 1}`);
        this.body.replaceChildren(
            length > 0 ? this.gap(length) : element('tr', '', element('td', '', element('small', '', ifNone))));
        this.draw();
    }

    /** @param {number} rows */
    gap(rows) {
        const row = element('tr', 'gap');
        row.style.height = `${rows * LIST_ROW}px`;
        row.setAttribute('aria-hidden', 'true');
        return row;
    }

    /** Where the first row is, from the top of what the scroller shows. */
    top() {
        return this.body.getBoundingClientRect().top - this.scroller.getBoundingClientRect().top;
    }

    draw() {
        const within = (/** @type {number} */ index) => Math.max(0, Math.min(index, this.length));
        const from = Math.floor(-this.top() / LIST_ROW);
        const to = from + Math.ceil(this.scroller.clientHeight / LIST_ROW) + 1;
        if (this.length === 0 || (this.end > 0 && within(from) >= this.first && within(to) <= this.end))
            return;
        this.first = within(from - ROWS_BEYOND_SIGHT);
        this.end = within(to + ROWS_BEYOND_SIGHT);
        const rows = [];
        for (let index = this.first; index < this.end; index++) {
            const row = element('tr', '', ...this.cellsOf(index));
            row.id = `${this.body.id}-${index}`;
            row.setAttribute('aria-rowindex', `${index + 2}`);
            rows.push(row);
        }
        this.body.replaceChildren(this.gap(this.first), ...rows, this.gap(this.length - this.end));
        this.mark(this.active);
    }

    /** @param {number} index Or -1 for none. */
    mark(index) {
        this.active = index;
        const id = `${this.body.id}-${index}`;
        for (const row of this.body.querySelectorAll('tr[id]'))
            row.setAttribute('aria-selected', `${row.id === id}`);
        this.table.setAttribute('aria-activedescendant', document.getElementById(id) ? id : '');
    }

    /**
     * Marks a row, and scrolls as little as shows it below the heading.
     * @param {number} index
     */
    reveal(index) {
        const y = this.top() + Math.max(index, 0) * LIST_ROW;
        const heading = this.table.tHead ? this.table.tHead.offsetHeight : 0;
        this.scroller.scrollTop += Math.min(y - heading - 1, 0) +
            Math.max(y + LIST_ROW - this.scroller.clientHeight, 0);
        this.draw();
        this.mark(index);
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const page = Math.max(Math.floor(this.scroller.clientHeight / LIST_ROW) - 2, 1);
        const step = new Map([['ArrowUp', -1], ['ArrowDown', 1], ['PageUp', -page], ['PageDown', page],
            ['Home', -Infinity], ['End', Infinity], ['Enter', 0]]).get(event.key);
        if (step === undefined || event.target !== this.table || event.altKey)
            return;
        event.preventDefault();
        const index = Math.max(0, Math.min(this.active + step, this.length - 1));
        if (step === 0 && this.length > 0) {
            this.on.enter(index);
        } else if (this.on.leave && Math.abs(step) === 1 && (index === this.active || this.length === 0)) {
            this.on.leave(step);
        } else if (this.length > 0) {
            this.reveal(index);
            if (this.on.move)
                this.on.move(index);
        }
    }
}
