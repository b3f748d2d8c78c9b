/* What an object says about one frame: whether it is a root, was planted, or has doubtful CFI. */
#ifndef CLF_SYMBOLS_SITE_H
#define CLF_SYMBOLS_SITE_H

#include "profile/profile.h"
#include "symbols/cfi.h"

/* Past a branch-target instruction, which an entry point's `.cfi_undefined` may follow. */
#define CLF_ENTRY_CFI_OFFSET 4

struct clf_module {
    const char *path;
    struct clf_object *object; /* NULL if there is no file to read */
    const char *problem;       /* why not, where there should be one */
    bool system;
    bool c_library; /* the system's libc or its loader */
    bool generated; /* code made at run time */
    bool omits_frame_pointers;
    bool static_program;   /* so it holds its own copy of the C library */
    bool cfi_unindexed;    /* .eh_frame without the .eh_frame_hdr through which perf finds it */
    bool hidden_from_perf; /* a vDSO that perf looks for in its cache, in vain */
};

enum clf_root {
    CLF_ROOT_NONE,
    CLF_ROOT_THREAD, /* where the C library or the loader starts a thread */
    CLF_ROOT_FINAL,  /* ours, or a function whose CFI ends the stack: nothing may lie beyond */
    CLF_ROOT_NAMED,  /* by --root */
};

struct clf_site {
    const struct clf_frame *frame;
    const struct clf_module *module; /* NULL outside any mapping */
    bool is_code;                    /* if not, this is a true [unknown] frame */
    enum clf_root root;

    /* The rest is known only if the module's object could be read. */
    bool inspected;
    uint64_t address;
    struct clf_code segment;
    struct clf_cfi_row cfi;
    bool stub;            /* in the PLT or the start-up files, which the toolchain adds */
    bool planted;         /* a return address with no call before it */
    bool has_label;       /* our root, at the address whose CFI leads on to a label */
    bool trampoline;      /* a call from code that has no frame and cannot return */
    bool epilogue;        /* the frame has been popped, and the CFI does not say so */
    bool undeclared_push; /* the function began with a push, and the CFI does not say so */
};

/* perf names anonymous executable memory after the file that would hold its symbols. */
bool clf_is_generated_code(const char *path);

/* Given a site's `frame` and `module`, fills in the rest. `roots` are further names of roots. */
void clf_site_examine(struct clf_site *site, const char *const *roots, size_t root_count);

/* Whether `site`, which lies just beyond `root`, is a fiber's label. */
bool clf_site_is_label(const struct clf_site *site, const struct clf_site *root);

/* Whether the name, which may be NULL, is that of the C library's call that makes a thread. */
bool clf_is_clone(const char *symbol);

/* Whether `caller` calls the function around `leaf`, itself or through one other function. */
bool clf_site_leads_to(const struct clf_site *caller, const struct clf_site *leaf);

#endif
