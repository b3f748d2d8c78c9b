/* Flame graphs in SVG, without script, so that they also show where an image is all that is
 * allowed. */
#ifndef CLF_OUTPUT_FLAME_H
#define CLF_OUTPUT_FLAME_H

#include "output/report.h"
#include "profile/diff.h"

struct clf_flame {
    const char *heading;
    const struct clf_view *view;
    const struct clf_notes *notes;
    const struct clf_tree *tree;
    const struct clf_frame_change *changes; /* for each node; or NULL to colour by kind */
    bool knows_noise;
};

/* Draws the graphs one below another. */
void clf_write_flames(const struct clf_flame *flames, size_t count, FILE *stream);

#endif
