/* Recognises Boost.Context and ucontext. A static copy often has no names, so this reads code. */
#ifndef CLF_SYMBOLS_CONTEXTS_H
#define CLF_SYMBOLS_CONTEXTS_H

#include "symbols/object.h"

/* Whether the address is among the few instructions that start and end a Boost context. */
bool clf_is_fcontext_start(struct clf_code segment, uint64_t address);

/* Whether it is close enough to them to be in one of Boost's switches. */
bool clf_is_near_fcontext_start(struct clf_code segment, uint64_t address);

/* Whether the object has those instructions anywhere. */
bool clf_object_holds_fcontext(const struct clf_object *object);

/* Whether the object asks the loader for make_fcontext, under either of its names. */
bool clf_object_imports_fcontext(const struct clf_object *object);

/* Whether it offers the loader an fcontext that libclearfiber-context replaces. */
bool clf_object_exports_fcontext(const struct clf_object *object);

/* Whether the address is where the function of a glibc ucontext returns to, or the byte before. */
bool clf_is_ucontext_start(struct clf_code segment, uint64_t address);

#endif
