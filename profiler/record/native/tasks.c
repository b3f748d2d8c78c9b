#include "record/native/tasks.h"

#include "base/memory.h"

#include <stdlib.h>

/* The index of the first item whose id is not below `id`. */
static size_t place_of(const struct clf_task_table *table, pid_t id)
{
    size_t low = 0;
    for (size_t count = table->count; count > 0;) {
        size_t half = count / 2;
        bool is_below = *(const pid_t *)table->items[low + half] < id;
        low += is_below ? half + 1 : 0;
        count = is_below ? count - half - 1 : half;
    }
    return low;
}

void *clf_task_find(const struct clf_task_table *table, pid_t id)
{
    size_t at = place_of(table, id);
    return at < table->count && *(const pid_t *)table->items[at] == id ? table->items[at] : NULL;
}

void *clf_task_get(struct clf_task_table *table, pid_t id, size_t size)
{
    pid_t *item = clf_task_find(table, id);
    if (item)
        return item;
    if (table->count == table->capacity)
        table->items =
            clf_resize(table->items, table->capacity = 2 * table->count + 8, sizeof item);
    size_t at = place_of(table, id);
    memmove(table->items + at + 1, table->items + at, (table->count++ - at) * sizeof item);
    item = table->items[at] = clf_alloc(1, size);
    *item = id;
    return item;
}

void clf_task_remove(struct clf_task_table *table, pid_t id)
{
    void *item = clf_task_find(table, id);
    if (!item)
        return;
    size_t at = place_of(table, id);
    memmove(table->items + at, table->items + at + 1, (--table->count - at) * sizeof item);
    free(item);
}
