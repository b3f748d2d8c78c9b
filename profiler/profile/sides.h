/* The two recordings of a comparison. */
#ifndef CLF_PROFILE_SIDES_H
#define CLF_PROFILE_SIDES_H

enum {
    CLF_BEFORE,
    CLF_AFTER,
    CLF_SIDES
};

static inline int clf_other_side(int side)
{
    return side == CLF_BEFORE ? CLF_AFTER : CLF_BEFORE;
}

#endif
