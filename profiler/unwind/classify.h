/* The classifier: what an object's code, CFI and symbols say about one frame.
 *
 * `report` and `dump` ask it about the frames that our unwinder meets, and `check` about the frames
 * that perf prints. None of them decides for itself whether a frame is a root, has a frame record
 * or can be a caller, so they cannot disagree about the same address.
 *
 *     classify.c   how a frame leads to its caller: CFI, frame record, prologue, epilogue, signal
 *     roots.c      where stacks start, and every function name that is known in advance
 *     entry_stub.c the code with which a fiber library starts a stack
 *     go.c         what Go's table of functions says
 *     landing.c    the last steps of a throw
 *     origin.c     whose code it is: the program's, the system's, or generated at run time
 *     calls.c      whether one frame's call instruction leads to another frame's function
 *
 * A frame record is the saved frame pointer and return address to which a frame pointer points. */
#ifndef CLF_UNWIND_CLASSIFY_H
#define CLF_UNWIND_CLASSIFY_H

#include "symbols/cfi.h"
#include "symbols/finder.h"
#include "unwind/rule.h"

enum clf_trait {
    CLF_NOT_CODE = 1 << 0,  /* in no mapping */
    CLF_ABSENT = 1 << 1,    /* its code cannot be read */
    CLF_GENERATED = 1 << 2, /* made at run time */

    /* Where the unwind information is. With neither trait, there is none. */
    CLF_EH_FRAME = 1 << 3,
    CLF_DEBUG_FRAME = 1 << 4,

    /* How the frame leads to its caller. */
    CLF_NO_RECORD = 1 << 5,   /* the frame pointer is not known to point at this frame's record */
    CLF_FP_IS_DATA = 1 << 6,  /* the function uses the frame pointer as a general register */
    CLF_EPILOGUE = 1 << 7,    /* the frame record has been popped, and the CFI does not say so */
    CLF_IN_LINK = 1 << 8,     /* the return address is still in the link register */
    CLF_SIGNAL = 1 << 9,      /* a signal's trampoline, so the next frame was interrupted */
    CLF_JUMPED_TO = 1 << 10,  /* entered by a jump, with its return address in a register */
    CLF_LEFT_STACK = 1 << 11, /* it has moved to another stack, and its CFI does not say so */

    /* Signs that a stack starts here. */
    CLF_PLANTED = 1 << 12,    /* a return address with no call instruction before it */
    CLF_ENTRY_STUB = 1 << 13, /* code that starts a stack: see entry_stub.c */
    CLF_FP_IS_ZERO = 1 << 14, /* an entry stub that has zeroed the frame pointer */
    CLF_ENDS_STACK = 1 << 15, /* a root that has no caller, as its CFI or Go's table declares */
    CLF_HAS_LABEL = 1 << 16,  /* our root, at the address whose CFI leads on to a fiber's label */

    CLF_GO = 1 << 17,
    CLF_OWN_GO_ASSEMBLY = 1 << 18, /* the program's or a module's, not the standard library's */

    /* These six are known only after clf_classify_function. */
    CLF_ROOT = 1 << 19,
    CLF_STUB = 1 << 20,            /* in the PLT or the start-up files, which the toolchain adds */
    CLF_IN_CLONE = 1 << 21,        /* in the call that makes a thread, by its name */
    CLF_UNDECLARED_PUSH = 1 << 22, /* the function began with a push that its CFI omits */
    CLF_PROLOGUE = 1 << 23,      /* CLF_FP_IS_DATA only in passing: the frame record is made next */
    CLF_OVERWRITES_FP = 1 << 24, /* as CLF_FP_IS_DATA, by the code of a function without CFI */

    CLF_LANDING = 1 << 25, /* a throw has overwritten its saved registers; see landing.c */

    CLF_LAST_TRAIT = CLF_LANDING,
    CLF_UNREADABLE = CLF_ABSENT | CLF_GENERATED,
    CLF_HAS_NO_CALLER = CLF_ENDS_STACK | CLF_ENTRY_STUB, /* whatever lies beyond is junk */
};

struct clf_classifier {
    struct clf_finder *finder; /* for symbols, .debug_frame and the names given with --root */
};

/* The file or anonymous memory from which a frame's code was mapped. */
struct clf_origin {
    const char *path, *build_id; /* interned; the second may be NULL */
    struct clf_object *object;   /* NULL if there is no file to read */
    const char *problem;         /* why not, where there should be one */

    /* These are known only after clf_classify_origin. */
    bool system;    /* a library that the operating system supplies */
    bool c_library; /* the system's libc or its loader */
    bool omits_frame_pointers;
    bool static_program; /* so it holds its own copy of the C library */
    bool cfi_unindexed;  /* it has .eh_frame, but no .eh_frame_hdr */
};

/* A frame, and what has been learned about its address. */
struct clf_site {
    const struct clf_frame *frame;
    const struct clf_origin *origin; /* NULL outside any mapping */
    unsigned traits;
    enum clf_root root;

    /* The classifier leaves these two to its user. */
    const char *name;  /* to show, or NULL */
    bool lacks_symbol; /* perf found none, though we may have a name from elsewhere */

    /* The rest is known unless the site is CLF_UNREADABLE. */
    uint64_t address; /* the object's own */
    struct clf_code segment;
    struct clf_cfi_row cfi;
};

/* Given `path` and `object`, fills in the rest. It surveys the object's CFI, so it is slow. */
void clf_classify_origin(struct clf_origin *origin);

/* Given a site's `frame` and `origin`, finds its code. Returns false if that is unreadable. */
bool clf_site_locate(struct clf_site *site);

/* Locates the site and finds the traits that every step of a walk needs. If `rule` is not NULL,
 * returns whether it was filled with the way to the frame's caller. */
bool clf_classify_frame(const struct clf_classifier *classifier, struct clf_site *site,
                        struct clf_rule *rule);

/* Then finds `root` and the remaining traits. This reads the symbol table and scans code, so an
 * unwinder asks only where a walk may end. */
void clf_classify_function(const struct clf_classifier *classifier, struct clf_site *site);

/* Both of those, for one frame whose object the finder has. */
enum clf_root clf_root_of(const struct clf_classifier *classifier, const struct clf_frame *frame);

/* Whether a call instruction should precede the caller's address, and does not. A signal may
 * interrupt any instruction, and code that is jumped to, as our switch is, had no call. */
static inline bool clf_lacks_call(unsigned caller_traits, unsigned callee_traits)
{
    return caller_traits & CLF_PLANTED && !(callee_traits & (CLF_SIGNAL | CLF_JUMPED_TO));
}

/* Whether one frame can be the caller of another. A root's address is often planted. */
static inline bool clf_can_follow(unsigned caller_traits, unsigned callee_traits)
{
    return !clf_lacks_call(caller_traits, callee_traits) ||
           caller_traits & (CLF_ENDS_STACK | CLF_ROOT);
}

/* Whether `site`, which lies just beyond `root`, is a fiber's label. */
bool clf_site_is_label(const struct clf_site *site, const struct clf_site *root);

/* Whether `caller` is a direct call to the function around `callee`, by the symbol table. */
bool clf_site_calls(const struct clf_classifier *classifier, const struct clf_site *caller,
                    const struct clf_site *callee);

/* Whether `caller` calls the function around `leaf`, itself or through one other function. The
 * functions' extents come from the CFI. */
bool clf_site_leads_to(const struct clf_site *caller, const struct clf_site *leaf);

/* Whether the byte after the site lies in another symbol, or only one of the two lies in any. */
bool clf_site_is_at_border(const struct clf_classifier *classifier, const struct clf_site *site);

/* Whether anything in its object calls the function around the site, which must have CFI. */
bool clf_site_is_called(const struct clf_site *site);

/* Whether the name, which may be NULL, is that of the C library's call that makes a thread. */
bool clf_is_clone(const char *symbol);

#endif
