/* Revises the diagnosis of a stack that breaks in code made at run time. The classifier cannot read
 * such code, or reads only what `perf inject` wraps around it, so it finds no cause there or a
 * wrong one. What a JIT compiler can lack is frame pointers, or CFI. */
#ifndef CLF_CHECK_GENERATED_H
#define CLF_CHECK_GENERATED_H

#include "check/diagnose.h"

void clf_blame_generated_code(const struct clf_evidence *evidence, const struct clf_stack *stack,
                              struct clf_diagnosis *diagnosis);

/* Whether the stack has a frame of generated code. A fiber's label is none: it never runs. */
bool clf_runs_generated_code(const struct clf_evidence *evidence, const struct clf_stack *stack);

#endif
