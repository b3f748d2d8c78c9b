// Profiles for the tests to open.
'use strict';

const REFERENCE = 'main;b 2\nmain;b;a 1\nmain;b;a;b 2\nmain;b;a;b;a 1\n';

// samples: [frames from the root, the weights of two events, labels]
function pprof(samples, ...comments) {
    const varint = n => n < 128 ? [n] : [n % 128 + 128, ...varint(Math.floor(n / 128))];
    const field = (id, value) => typeof value === 'number' ? [id * 8, ...varint(value)]
        : [id * 8 + 2, ...varint(value.length), ...value];
    const message = (...values) => values.flatMap((value, i) => field(i + 1, value));
    const strings = [''];
    const string = text => strings.includes(text) ? strings.indexOf(text) : strings.push(text) - 1;
    const fields = [['cpu', 'nanoseconds'], ['space', 'bytes']].map(
        type => field(1, message(...type.map(string))));
    for (const [frames, weights, labels] of samples)
        fields.push(field(2, [
            ...message(frames.map(string).reverse().flatMap(varint), weights.flatMap(varint)),
            ...Object.entries(labels).flatMap(pair => field(3, message(...pair.map(string))))]));
    for (const id of new Set(samples.flatMap(([frames]) => frames.map(string))))
        fields.push(field(4, [...message(id), ...field(4, message(id))]), field(5, message(id, id)));
    fields.push(...comments.map(comment => field(13, string(comment))));
    fields.push(...strings.map(text => field(6, Buffer.from(text, 'latin1'))));
    return Buffer.from(fields.flat());
}

function randomNumbers(seed) {
    return limit => (seed = seed * 48271 % 2147483647) % limit;
}

module.exports = {REFERENCE, pprof, randomNumbers};
