/* What a user must know before trusting a view's numbers. Every output format has these notes. */
#ifndef CLF_PROFILE_NOTES_H
#define CLF_PROFILE_NOTES_H

#include "profile/view.h"

struct clf_notes {
    char **lines;    /* they quote untrusted input, unescaped */
    char **captions; /* the same for a picture, without the lists of paths that would swamp it */
    size_t count;
};

void clf_notes_init(struct clf_notes *notes, const struct clf_view *view);
void clf_notes_deinit(struct clf_notes *notes);

/* A share of the view's weight, in percent. */
double clf_view_percent(const struct clf_view *view, struct clf_weight weight);

#endif
