// Functions' names: fitting them into little room, and writing them in the address.
/* global baseName, byId, element, hooks, profile, setPressed, toggle, view, whenChanged */
/* exported findFunction, fitted, hashOf, locationOf, nameCell, nameOf, stemOf, tokenOf */
'use strict';

const LONGEST_STEM = 60;

const nameOf = (/** @type {Func} */ func) => view.get('names') === 'full' ? func.name : func.short;
const locationOf = (/** @type {Func} */ func) => [baseName(func.object), func.file].filter(Boolean).join(' · ');

/**
 * @template T @param {(text: string) => T} compute
 * @returns {(text: string) => T}
 */
function remembered(compute) {
    const known = new Map();
    return text => {
        if (!known.has(text))
            known.set(text, compute(text));
        return known.get(text);
    };
}

/**
 * A name with blanks for whatever is in brackets, and for the brackets.
 * @param {string} name
 */
function outsideBrackets(name) {
    let depth = 0;
    return name.replace(/\boperator(?:\(\)|\[\]|[-<=>]+)|->|[^]/g, (part, at) => {
        const opens = at > 0 ? '<([{' : '<(';
        if (part.length === 1 && opens.includes(part))
            depth++;
        else if (part.length === 1 && depth > 0 && '>)]}'.includes(part))
            return --depth, '\0';
        return depth > 0 ? '\0'.repeat(part.length) : part;
    });
}

/**
 * Where each part of a qualified name starts, up to the function's own name. A lambda or a call
 * operator says nothing alone, so it stays with the part before it.
 */
const partStarts = remembered(name => {
    const starts = [0];
    const separator = name.includes('::') ? /::/g : /^\S+\/\S+$/.test(name) ? /\//g : null; // or Go's packages
    for (const {index = 0, 0: {length}} of separator ? outsideBrackets(name).matchAll(separator) : [])
        starts.push(index + length);
    while (starts.length > 1 && /^(\{|operator\(\)|\$_|'lambda)/.test(name.slice(starts[starts.length - 1])))
        starts.pop();
    return starts;
});

/**
 * At most `room` characters of a name. Outer scopes go first, and then its end.
 * @param {string} name @param {number} room
 */
function fitted(name, room) {
    if (name.length <= room)
        return name;
    const starts = partStarts(name);
    const start = starts.find(at => name.length - at < room) || starts[starts.length - 1];
    const rest = (start > 0 && room > 8 ? '…' : '') + name.slice(start);
    return rest.length <= room ? rest : `${rest.slice(0, room - 1)}…`;
}

/**
 * A table cell in which the scope, from its outer end, gives way to the function's own name.
 * @param {Func} func
 */
function nameCell(func) {
    const name = nameOf(func), outer = name.slice(0, partStarts(name).slice(-1)[0]).replace(/(::|\/)$/, '');
    const scope = outer.length > 1 ? outer : ''; // one letter has no room to give
    const cell = element('td', 'name', element('div', '',
        ...scope ? [element('span', 'scope', Object.assign(element('bdi', '', scope), {dir: 'ltr'}))] : [],
        element('span', 'own', name.slice(scope.length))));
    cell.title = func.name;
    return cell;
}

/** Six characters that stand for a whole name (FNV-1a), on any page. */
const hashOf = remembered(name => {
    let hash = 2166136261;
    for (let i = 0; i < name.length; i++)
        hash = Math.imul(hash ^ name.charCodeAt(i), 16777619);
    return (hash >>> 1).toString(36).padStart(6, '0');
});

/** What stays of a name when its parameters or template arguments change. */
const stemOf = remembered(
    name => outsideBrackets(name).replace(/\0/g, '').trim().slice(-LONGEST_STEM));

/**
 * How the address names a function.
 * @param {Func} func
 */
function tokenOf(func) {
    return `${hashOf(func.name)}/${stemOf(func.name)}`;
}

/**
 * The function that a token names; or else the heaviest with its stem, as after a change of
 * signature. A plain name will do too.
 * @param {string} token @returns {Func?}
 */
function findFunction(token) {
    const [, hash, stem] = /^(?:([0-9a-z]{6})\/)?([^]*)$/.exec(token) || [];
    const functions = profile.functions.filter(func => func !== profile.all);
    const hasStem = (/** @type {Func} */ {name}) => stem !== '' && stemOf(name) === stem;
    const named = functions.filter(({name, short}) => hash ? hashOf(name) === hash : name === stem || short === stem);
    return named.find(hasStem) || named[0] || // two names may have one hash
        functions.filter(hasStem).sort((a, b) => b.total.period - a.total.period)[0] || null;
}

byId('full-names').onclick = () => toggle('names', 'full');
hooks.keys.push({key: 'f', help: 'Full or short names', run: () => toggle('names', 'full')});
whenChanged(['names'], () => setPressed('full-names', view.get('names') === 'full'));
