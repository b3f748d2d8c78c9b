// A large profile. The times are printed, and what is checked is the work that makes them.
'use strict';

const {deepStrictEqual: same, ok} = require('assert');
const {randomNumbers} = require('./inputs');
const {browser, make, once, visit} = require('./page');

const large = once(() => {
    const random = randomNumbers(1), stacks = new Set();
    while (stacks.size < 100000) {
        let stack = 'main';
        for (let id = 0, depth = 6 + random(20); depth > 0; depth--)
            stack += `;function_${id = (id * 7 + 1 + random(1 + random(4))) % 5000}`;
        stacks.add(stack);
    }
    return make('large', `${[...stacks].join(' 1\n')} 1\n`);
});

module.exports = {
    async '100,000 stacks cost only the frames and rows in sight'() {
        await visit(large());
        same(await browser.evaluate('[profile.paths.length, root.period]'), [100000, 100000]);
        const times = [`load ${Math.round(await browser.evaluate('performance.now()'))}`];
        for (const [name, action] of Object.entries({
            zoom: 'zoom(boxes[2][0].frame)', paint: 'paint()', search: 'change({search: "_12"})',
            step: 'stepThroughMatches(1)', invert: 'change({inverted: "1", match: ""})',
            'inverted step': 'stepThroughMatches(1)', reset: 'change({inverted: "", search: "", match: "", zoom: ""})',
        })) {
            const [time, frames, elements] = await browser.evaluate(`(() => {
                const count = ({children}) => (children || []).reduce((sum, child) => sum + count(child), 1);
                const start = performance.now();
                ${action};
                return [performance.now() - start, count(root) / profile.count, document.querySelectorAll('*').length];
            })()`);
            times.push(`${name} ${Math.round(time)}`);
            ok(frames < 0.05 && elements < 3000, `${name}: ${frames} of the frames, ${elements} elements`);
        }
        console.log(`     ms: ${times.join(', ')}`);
        const [red, , blue, alpha] = await browser.evaluate(
            '[...canvas.getContext("2d").getImageData(600, topOf(1) + 8, 1, 1).data]');
        ok(alpha === 255 && red > blue, 'main is painted, and warm');
    },
};
