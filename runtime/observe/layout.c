#include "formats/layout.h"

#include "io/descriptor.h"
#include "sched/wait.h"
#include "sync/locks.h"

#define QUOTE(text) #text
#define TEXT_OF(macro) QUOTE(macro)

static const char *clf__running_label(void)
{
    const clf_fiber *self = clf__fiber_self();
    const struct clf_label *label = self ? self->label : NULL;
    return label ? label->text : NULL;
}

/* `used`: the note refers to it, which LTO does not see. */
__attribute__((used)) const struct clf_layout clf__layout = {CLF_LAYOUT_VERSION,
                                                             CLF_LAYOUT_COUNT,
                                                             {
#define X(name, value) {#name, (uint64_t)(value)},
                                                                 CLF_LAYOUT_ENTRIES(X)
#undef X
                                                             }};

// clang-format off
__asm__(".pushsection .note.clearfiber, \"a\", %note\n"
        ".balign 4\n"
        ".long 2f - 1f, 8, " TEXT_OF(CLF_LAYOUT_NOTE_TYPE) "\n"
        "1: .asciz \"" CLF_LAYOUT_NOTE_OWNER "\"\n"
        "2: .balign 4\n"
        ".8byte clf__layout - .\n"
        ".popsection");
// clang-format on
