/* Finds the definitions that a program would be calling if ours were not there. */
#ifndef CLF_CONTEXT_ORIGINALS_H
#define CLF_CONTEXT_ORIGINALS_H

#include <stdbool.h>
#include <stdint.h>

/* The program or a shared library. */
struct clf_loaded_object {
    const char *path; /* empty for the program */
    uintptr_t start, end;
};

/* All zero for an address in no object. */
struct clf_loaded_object clf__object_at(const void *address);

static inline bool clf__object_holds(const struct clf_loaded_object *object, const void *address)
{
    return (uintptr_t)address - object->start < object->end - object->start;
}

/* How often the loader has unloaded an object. While this stands, addresses keep their meaning. */
unsigned long long clf__unload_count(void);

/* A handle to an object that is loaded already, for dlclose, or NULL. */
void *clf__open_loaded(const struct clf_loaded_object *object);

/* dlsym that leaves no error behind for the program's own dlerror to find. */
void *clf__find_definition(void *scope, const char *name);

#endif
