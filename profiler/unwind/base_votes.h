/* The one kind of root that takes samples to establish: code that nothing calls, and that stands
 * only at the base of frame-pointer chains. Whoever made such a stack zeroed the frame pointer, but
 * left no code to show it.
 *
 * A candidate is an entry stub, or a return address that was planted. It is a root if some chain
 * reaches it by sure steps and ends there, and no such chain goes on beyond it. */
#ifndef CLF_UNWIND_BASE_VOTES_H
#define CLF_UNWIND_BASE_VOTES_H

#include "unwind/classify.h"

/* A candidate's votes are these bits, of all the chains that reach it. */
enum clf_base_vote {
    CLF_CHAIN_ENDS = 1 << 0,
    CLF_CHAIN_GOES_ON = 1 << 1,
};

/* `callee` are the traits of the frame before the candidate, and `passed` those of all the frames
 * before it together. A planted address is trusted only if it came out of a frame record, since
 * data in the frame pointer can lead to any function pointer. */
static inline unsigned clf_base_vote(unsigned candidate, unsigned callee, unsigned passed,
                                     bool is_last)
{
    if (passed & (CLF_FP_IS_DATA | CLF_UNREADABLE) ||
        (candidate & CLF_PLANTED && callee & CLF_NO_RECORD))
        return 0;
    return is_last ? CLF_CHAIN_ENDS : CLF_CHAIN_GOES_ON;
}

/* `site` is the candidate, as a caller. Its `frame`, `origin` and `traits` are read. */
bool clf_is_base(const struct clf_classifier *classifier, const struct clf_site *site,
                 unsigned votes);

#endif
