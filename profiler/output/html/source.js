// The Source tab: the chosen function's lines, with what each costs in the chosen samples. The text
// is untrusted, and reaches the page only as text nodes.
/* global Weights, byId, counted, data, describe, element, hooks, isSome, keepsThread, nothing,
    numbersIn, percent, profile */
'use strict';

/**
 * As html_source.c writes them.
 * @typedef {[line: number, text: string | null, id?: number]} SourceRow
 * @typedef {[path: string, state: string, remark: string, rows: SourceRow[]]} SourcePart
 * @typedef {{functions: Record<number, SourcePart[]>, lineCount: number, paths: string}} SourceData
 */

/** Which lines each call path has: a tree in which no line is twice on the way from the root. */
class LineTree {
    /** @param {SourceData} source */
    constructor(source) {
        this.source = source;
        this.parent = [0];
        this.lineAt = [0];
        /** @type {number[]} */
        this.nodeOfPath = [];
        /** @type {number[]} */
        this.innermostOfPath = [];
        for (const numbers = numbersIn(source.paths); numbers.hasMore();) {
            let node = this.parent.length - 1 - numbers.next();
            for (let more = numbers.next(); more > 0; more--) {
                node = this.parent.push(node) - 1;
                this.lineAt.push(numbers.next());
            }
            this.nodeOfPath.push(node);
            this.innermostOfPath.push(numbers.next());
        }
    }

    /**
     * Each line's self and total, by its id.
     * @param {Weight[]} weights Each path's.
     */
    weigh(weights) {
        const self = new Weights(this.source.lineCount + 1), total = new Weights(this.source.lineCount + 1);
        const nodes = new Weights(this.parent.length);
        weights.forEach(({samples, period}, path) => {
            if (!keepsThread[profile.paths[path].thread])
                return;
            self.samples[this.innermostOfPath[path]] += samples;
            self.period[this.innermostOfPath[path]] += period;
            nodes.samples[this.nodeOfPath[path]] += samples;
            nodes.period[this.nodeOfPath[path]] += period;
        });
        for (let node = this.parent.length - 1; node > 0; node--) {
            nodes.add(this.parent[node], nodes, node);
            total.add(this.lineAt[node], nodes, node);
        }
        return {self, total};
    }
}

/** @type {LineTree?} */
let lineTree = null;
/** @type {{self: Weights, total: Weights}?} Summed on first use, after each change of the weights. */
let lineCosts = null;

/** @param {SourceData} source */
function costsOfLines(source) {
    lineTree = lineTree && lineTree.source === source ? lineTree : new LineTree(source);
    return lineCosts = lineCosts || lineTree.weigh(hooks.pathWeights(profile));
}

/**
 * The bar is the line's share of its function.
 * @param {Weights} costs @param {Func} func
 */
function costCell(costs, func, id = 0) {
    const weight = nothing();
    if (id)
        costs.addTo(weight, id);
    if (!isSome(weight))
        return element('td', '');
    const cell = Object.assign(element('td', 'weight', percent(weight.period)), {title: describe(weight)});
    cell.style.setProperty('--share', `${100 * weight.period / func.total.period || 0}%`);
    return cell;
}

/** @param {SourcePart} part @param {Func} func @param {{self: Weights, total: Weights}} costs */
function sourcePart([path, state, remark, rows], func, {self, total}) {
    const indent = Math.min(...rows.map(([, text]) => text && text.trim() ? text.search(/[^ ]/) : Infinity));
    const body = element('tbody', '');
    rows.forEach(([line, text, id], i) => {
        if (i > 0 && text !== null && line > rows[i - 1][0] + 1)
            body.append(element('tr', '', ...['', '', '⋮'].map(cell => element('td', 'line', cell)), element('td', '')));
        const row = element('tr', '', costCell(self, func, id), costCell(total, func, id),
            element('td', 'line', `${line || '?'}`), element('td', 'code', (text || '').slice(indent)));
        row.dataset.period = `${id ? total.period[id] : 0}`;
        body.append(row);
    });
    const headings = ['Self', 'Total', 'Line'].map(heading => element('th', '', heading));
    const file = Object.assign(element('th', 'file', element('bdi', '', path)), {title: path});
    return [element('table', '', element('thead', '', element('tr', '', ...headings, file)), body),
        element('p', ['same', 'unchecked'].includes(state) ? '' : 'doubt', remark)];
}

/** @param {Func} func */
function showSource(func) {
    const {source} = profile.event, panel = byId('source'), parts = source && source.functions[func.id];
    if (!source || !parts) {
        panel.replaceChildren(element('p', '', func.file
            ? 'The page holds the source of the hottest functions only. clearfiber report --source prints any function’s.'
            : 'This code has no line information.'));
        return;
    }
    const shown = parts.map(part => sourcePart(part, func, costsOfLines(source)));
    // A doubt about the first file must be read before its lines are believed.
    const doubt = shown[0][1].className === 'doubt' ? shown[0].splice(1) : [];
    const lines = Object.assign(element('div', '', ...shown.flat()), {id: 'source-lines', tabIndex: 0});
    panel.replaceChildren(...doubt, lines);
    const hottest = [...lines.querySelectorAll('tr')].reduce(
        (a, b) => Number(b.dataset.period) > Number(a.dataset.period || 0) ? b : a);
    const {top, bottom} = lines.getBoundingClientRect(), at = hottest.getBoundingClientRect();
    if (at.bottom > bottom)
        lines.scrollTop = at.top - (top + bottom) / 2;
}

/**
 * Says in the header that the page holds source, and from which files.
 * @param {SourceData[]} sources
 */
function discloseSource(sources) {
    const parts = sources.flatMap(({functions}) => Object.values(functions).flat());
    const files = [...new Set(parts.filter(([, , , rows]) => rows.some(([, text]) => text !== null))
        .map(([path]) => path))].sort();
    if (files.length === 0)
        return;
    const dialog = Object.assign(document.createElement('dialog'), {id: 'source-files'});
    dialog.append(element('h2', '', 'This page holds source code'),
        element('p', '', 'Whoever gets it can read the hot functions’ lines from these files. ',
            element('code', '', 'clearfiber report --no-source'), ' makes the page without them.'),
        element('ul', '', ...files.map(path => element('li', '', path))),
        Object.assign(element('button', '', 'Close'), {onclick: () => dialog.close()}));
    dialog.onkeydown = event => event.stopPropagation();
    document.body.append(dialog);
    byId('verdict').after(Object.assign(element('button', '', `Holds source from ${counted(files.length, 'file')}`),
        {id: 'holds-source', onclick: () => dialog.showModal()}));
}

if (data.events.some(({source}) => source)) {
    discloseSource(data.events.flatMap(({source}) => source || []));
    hooks.panels.push({id: 'source', title: 'Source', key: 's', split: 30, show: showSource,
        element: Object.assign(element('div', ''), {id: 'source'})});
    hooks.afterWeighing.push(() => lineCosts = null);
}
