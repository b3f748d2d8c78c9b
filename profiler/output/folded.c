/* Folded stacks: "root;caller;leaf WEIGHT", sorted. The format has no comment syntax that all its
 * readers accept, so notes go only to standard error. */
#include "base/escape.h"
#include "output/report.h"

#include "base/memory.h"
#include "profile/tree.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A semicolon would split the name, and readers misread a line that starts with # or a space. */
static char *folded_name(const char *name)
{
    return clf_escape_also(*name ? name : "[unknown]", ";", "# ");
}

void clf_write_folded(const struct clf_report *report, FILE *stream)
{
    const struct clf_view *view = report->view;
    struct clf_tree tree;
    clf_tree_init(&tree, view);
    char **names = clf_alloc(view->function_count, sizeof *names), *line = NULL;
    size_t *ends = clf_alloc(tree.deepest + 1, sizeof *ends), capacity = 0;
    for (uint32_t number = 1; number < tree.count; number++) { /* nodes are numbered depth first */
        const struct clf_tree_node *node = &tree.nodes[number];
        if (!names[node->function])
            names[node->function] = folded_name(view->functions[node->function].name);
        size_t start = ends[node->depth - 1], length = strlen(names[node->function]);
        ends[node->depth] = start + length + 1;
        if (!line || ends[node->depth] > capacity)
            line = clf_resize(line, capacity = 2 * ends[node->depth], 1);
        *(char *)mempcpy(line + start, names[node->function], length) = ';';
        if (node->self.samples > 0 || node->self.period > 0) {
            fwrite(line, 1, start + length, stream);
            fprintf(stream, " %" PRIu64 "\n", node->self.period);
        }
    }
    for (uint32_t i = 0; i < view->function_count; i++)
        free(names[i]);
    free(names);
    free(ends);
    free(line);
    clf_tree_deinit(&tree);
}
