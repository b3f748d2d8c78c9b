// How far a share may move by luck. This is the arithmetic of profile/noise.c, which explains it,
// done again since the reader may choose a thread or a label. A test keeps the two in agreement.
/* exported Noise */
'use strict';

/**
 * @typedef {{period: number, squares: number}} Sums Of some samples' periods, and of their squares.
 * @typedef {Sums[]} Subset The samples that count toward one share: before, and after.
 */

const FALSE_ALARMS = 0.02, SAMPLES_AT_WORST_DRIFT = 1000;

/**
 * The number of standard errors that a normal variable exceeds with this chance, which is small.
 * @param {number} chance
 */
function errorsFor(chance) {
    const logChance = Math.log(Math.max(chance, 1e-100));
    let errors = Math.sqrt(-2 * logChance);
    for (let step = 0; step < 4; step++) {
        let densityOverTail = errors; // by Laplace's continued fraction
        for (let term = 30; term > 0; term--)
            densityOverTail = errors + term / densityOverTail;
        const logDensity = -errors * errors / 2 - Math.log(2 * Math.PI) / 2;
        errors += (logDensity - Math.log(densityOverTail) - logChance) / densityOverTail;
    }
    return errors;
}

class Noise {
    /** @param {Subset} all @param {number} drift As a fraction. */
    constructor(all, drift) {
        this.all = all;
        this.drift = drift;
        this.unitVariances = all.map(({period, squares}) => squares / period / period);
    }

    /**
     * share * (1 - share), for the best estimate of the share if nothing has changed.
     * @param {number} before @param {number} after Periods.
     */
    spread(before, after) {
        const [a, b] = this.unitVariances;
        const share = (before / this.all[0].period / a + after / this.all[1].period / b) / (1 / a + 1 / b);
        return Math.max(share * (1 - share), 0);
    }

    /**
     * In percentage points.
     * @param {Subset} subset @param {number} spreads Their sum over the distinct shares compared.
     */
    of(subset, spreads) {
        const own = this.spread(subset[0].period, subset[1].period);
        if (own === 0)
            return 0;
        let pooled = 0, observed = 0;
        subset.forEach(({period, squares}, side) => {
            const all = this.all[side], share = period / all.period;
            pooled += own * this.unitVariances[side];
            observed += ((1 - share) ** 2 * squares + share ** 2 * (all.squares - squares)) / all.period ** 2;
        });
        const sampling = Math.sqrt(Math.max(pooled, observed));
        const error = Math.min(Math.hypot(sampling, Math.SQRT2 * this.drift * own),
            Math.max(sampling, Math.sqrt(2 * own / SAMPLES_AT_WORST_DRIFT)));
        return 100 * error * errorsFor(FALSE_ALARMS / 2 * own / Math.max(spreads, own) * (4 * own) ** 2);
    }
}
