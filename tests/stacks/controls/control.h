/* The negative controls: coroutines whose stacks are broken in one known way each.
 *
 * A stack's frames are fn, control_start and control_root, and the switch is
 * control_switch. In control_boost, Boost's make_fcontext calls control_root,
 * which calls fn, and the switch is Boost's jump_fcontext. */
#ifndef CLF_TEST_CONTROL_H
#define CLF_TEST_CONTROL_H

#ifdef __cplusplus
extern "C" {
#endif

#define CONTROL_STACK_SIZE (256 << 10)

struct control_context;

/* Aborts if there is no memory. Once fn has returned, the context may only be destroyed. */
struct control_context *control_create(void (*fn)(struct control_context *self, void *arg),
                                       void *arg);
void control_resume(struct control_context *context);
void control_suspend(struct control_context *self);
void control_destroy(struct control_context *context);

#ifdef __cplusplus
}
#endif

#endif
