/* x86_64: a planted fault. Removes both of the inline switch's protections of AVX-512 registers. */
#ifndef CLF_PROOF_CARELESS_H
#define CLF_PROOF_CARELESS_H

#undef CLF__CLOBBERS_AVX512
#define CLF__CLOBBERS_AVX512
#undef CLF__UNLESS_JUMP_IS_SAFE
#define CLF__UNLESS_JUMP_IS_SAFE(fallback) (void)0

static inline __attribute__((always_inline)) void careless_resume(clf_coro *coro, void *value)
{
    clf_coro_fn *detour;
    CLF__JUMP_RESUME(coro, value, detour);
}

#undef clf_coro_resume
#define clf_coro_resume(...) careless_resume(__VA_ARGS__)

#endif
