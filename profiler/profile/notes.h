/* What a user must know before trusting a view's numbers. Every output format has these notes. */
#ifndef CLF_PROFILE_NOTES_H
#define CLF_PROFILE_NOTES_H

#include "profile/view.h"

struct clf_notes {
    char **lines; /* they quote untrusted input, unescaped */
    /* Each in brief, for a terminal or a picture; or NULL if it concerns so few samples that it
     * should not change what a reader believes. */
    char **captions;
    bool *is_detail; /* of an earlier note, and so the first to give way where room is short */
    size_t count;
};

/* The percentage of the weight from which a note has a caption. */
#define CLF_NOTABLE_PERCENT 0.5

void clf_notes_init(struct clf_notes *notes, const struct clf_view *view);
void clf_notes_deinit(struct clf_notes *notes);

/* What people are shown of a note: its caption, or with --notes its line. It may be NULL. */
const char *clf_note_for_people(const struct clf_notes *notes, size_t number,
                                const struct clf_view *view);

/* A share of the view's weight, in percent. */
double clf_view_percent(const struct clf_view *view, struct clf_weight weight);

#endif
