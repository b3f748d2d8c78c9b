/* A comparison as two flame graphs. */
#include "output/diff_output.h"

#include "base/memory.h"
#include "output/flame.h"

#include <stdlib.h>

/* Both profiles are drawn, since a stack that has disappeared has no width in the later one. */
void clf_write_diff_svg(const struct clf_diff_report *report, FILE *stream)
{
    struct clf_tree trees[CLF_SIDES];
    struct clf_flame flames[CLF_SIDES];
    struct clf_frame_change *changes[CLF_SIDES];
    char *headings[CLF_SIDES];
    for (int side = 0; side < CLF_SIDES; side++)
        clf_tree_init(&trees[side], &report->diff->matching.views[side]);
    clf_diff_trees(report->diff, trees, changes);
    for (int side = 0; side < CLF_SIDES; side++) {
        headings[side] = clf_format("%s, %s", report->names[side], clf_side_name(side));
        flames[side] = (struct clf_flame){headings[side],      &report->diff->matching.views[side],
                                          report->notes[side], &trees[side],
                                          changes[side],       report->diff->knows_noise};
    }
    clf_write_flames(flames, CLF_SIDES, stream);
    for (int side = 0; side < CLF_SIDES; side++) {
        free(headings[side]);
        free(changes[side]);
        clf_tree_deinit(&trees[side]);
    }
}
