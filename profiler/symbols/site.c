#include "symbols/site.h"

#include "base/memory.h"

#include <string.h>

enum {
    ENTRY_CODE_SIZE = 128
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* "name", "name@@VERSION" and, once demangled, "name(int)" are all `name`. */
static bool is_named(const char *symbol, const char *name)
{
    return symbol && starts_with(symbol, name) && strchr("@(", symbol[strlen(name)]);
}

/* Whether one of a section's pointers lies from `low` to `high`; if so *pointer gets it. */
static bool has_pointer(const struct clf_object *object, const char *section_name, uint64_t low,
                        uint64_t high, uint64_t *pointer)
{
    GElf_Shdr header;
    Elf_Scn *section = clf_object_section(object, section_name, &header);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    for (size_t at = 0; data && data->d_buf && at + sizeof *pointer <= data->d_size;
         at += sizeof *pointer) {
        memcpy(pointer, (const char *)data->d_buf + at, sizeof *pointer);
        if (*pointer >= low && *pointer <= high)
            return true;
    }
    return false;
}

/* gcc's crtbegin.o puts four functions in a row into every object. Where they are nameless, they
 * are known by the last two: a destructor, and then a constructor of one jump. */
static bool is_start_file_code(const struct clf_site *site)
{
    enum {
        BEFORE_DESTRUCTOR = 112,
        DESTRUCTOR_SIZE = 80,
        CONSTRUCTOR_SIZE = 16,
    };
    const struct clf_object *object = site->module->object;
    const char *symbol = site->frame->symbol;
    uint64_t at = site->address, destructor, constructor;
    if (symbol)
        return is_named(symbol, "frame_dummy") || is_named(symbol, "__do_global_dtors_aux") ||
               is_named(symbol, "register_tm_clones") || is_named(symbol, "deregister_tm_clones");
    return !site->cfi.present &&
           has_pointer(object, ".fini_array", at - DESTRUCTOR_SIZE - CONSTRUCTOR_SIZE,
                       at + BEFORE_DESTRUCTOR, &destructor) &&
           has_pointer(object, ".init_array", destructor + 1, destructor + DESTRUCTOR_SIZE,
                       &constructor) &&
           at < constructor + CONSTRUCTOR_SIZE && !clf_cfi_row(object, destructor).present;
}

/* Gives the bytes of the function around `address`, which must share the site's segment. */
static bool function_code(const struct clf_site *site, uint64_t address, struct clf_code *code)
{
    struct clf_range range;
    struct clf_code segment = site->segment;
    if (!clf_cfi_function(site->module->object, address, &range) || range.start < segment.address ||
        range.end - segment.address > segment.size)
        return false;
    *code = (struct clf_code){segment.bytes + (range.start - segment.address),
                              range.end - range.start, range.start};
    return true;
}

/* The C library's callers of main and of a thread's function have no names without its debug
 * info. Both call through a pointer, and end by making the exit system call themselves. */
static bool calls_thread_function(const struct clf_site *site)
{
    const struct clf_machine *machine = site->module->object->machine;
    struct clf_code code;
    if (!site->frame->is_caller || site->planted || !function_code(site, site->address, &code))
        return false;
    for (size_t at = site->address - code.address; at < code.size; at++)
        if (machine->exits_thread(code, at))
            return true;
    return false;
}

/* The entry point may be nameless, and the dynamic loader's has no CFI either. */
static bool in_entry_code(const struct clf_site *site)
{
    struct clf_object *object = site->module->object;
    struct clf_range function;
    if (clf_cfi_function(object, site->address, &function))
        return site->cfi.ends_stack && function.start == object->entry;
    if (!object->entry || site->address - object->entry >= ENTRY_CODE_SIZE)
        return false;
    for (uint64_t address = object->entry; address <= site->address; address++)
        if (clf_cfi_row(object, address).present)
            return false;
    return true;
}

bool clf_is_clone(const char *symbol)
{
    symbol = symbol ? symbol + strspn(symbol, "_") : NULL;
    return is_named(symbol, "clone") || is_named(symbol, "clone3");
}

static bool starts_thread(const struct clf_site *site)
{
    static const char *const names[] = {
        "_start",       "_dl_start_user", "__libc_start_main",      "__libc_start_call_main",
        "start_thread", "thread_start",   "libc_start_main_stage2", "_dl_start",
    };
    const char *symbol = site->frame->symbol;
    for (size_t i = 0; i < CLF_COUNT_OF(names); i++)
        if (is_named(symbol, names[i]))
            return true;
    if (!site->inspected)
        return clf_is_clone(symbol);
    return in_entry_code(site) ||
           ((!symbol || site->cfi.ends_stack) && calls_thread_function(site));
}

/* glibc's multi-precision assembly, under printf and strtod, is written this way. */
static bool follows_undeclared_push(const struct clf_site *site)
{
    struct clf_object *object = site->module->object;
    struct clf_code code;
    return site->cfi.frameless && function_code(site, site->address, &code) &&
           site->address > code.address && object->machine->is_push(code, 0) &&
           clf_cfi_row(object, code.address).end == site->cfi.end;
}

static void inspect(struct clf_site *site)
{
    struct clf_object *object = site->module->object;
    const struct clf_machine *machine = object->machine;
    site->inspected = true;
    site->cfi = clf_cfi_row(object, site->address);
    site->stub = clf_object_in_stubs(object, site->address) || is_start_file_code(site);

    /* The lazy binder of glibc 2.36 for aarch64 leaves out what the PLT pushed for it. */
    site->undeclared_push = site->cfi.pc_above_cfa;

    size_t at = site->address - site->segment.address;
    if (!site->frame->is_caller) {
        bool returning = machine->is_return(site->segment, at);
        site->epilogue = site->cfi.fp_below_sp || (returning && site->cfi.fp_use == CLF_FP_FRAME);
        site->undeclared_push |= !returning && follows_undeclared_push(site);
        return;
    }
    /* The kernel plants a signal handler's return address, as it should. */
    if (is_named(site->frame->symbol, "__kernel_rt_sigreturn") ||
        (!site->cfi.present && strcmp(site->module->path, CLF_VDSO) == 0 &&
         !machine->follows_call(site->segment, at + 1)))
        site->cfi.signal_frame = true;
    if (site->cfi.signal_frame)
        return;
    site->planted = !machine->follows_call(site->segment, at + 1);
    site->has_label = site->planted && clf_cfi_is_labelled_root(object, site->address);
    site->trampoline = !site->planted && (!site->cfi.present || site->cfi.frameless) &&
                       machine->is_trap(site->segment, at + 1);
}

static enum clf_root root_kind(const struct clf_site *site, const char *const *roots,
                               size_t root_count)
{
    if (starts_thread(site))
        return CLF_ROOT_THREAD;
    if (site->cfi.ends_stack || site->has_label || is_named(site->frame->symbol, CLF_FIBER_ROOT))
        return CLF_ROOT_FINAL;
    for (size_t i = 0; i < root_count; i++)
        if (is_named(site->frame->symbol, roots[i]))
            return CLF_ROOT_NAMED;
    return CLF_ROOT_NONE;
}

bool clf_is_generated_code(const char *path)
{
    return starts_with(path, "/tmp/perf-") && strstr(path, ".map");
}

void clf_site_examine(struct clf_site *site, const char *const *roots, size_t root_count)
{
    const struct clf_module *module = site->module;
    if (!module->object) {
        site->is_code = module->generated || module->problem;
    } else if (clf_object_locate(module->object, site->frame->offset, &site->address,
                                 &site->segment)) {
        site->is_code = true;
        inspect(site);
    }
    if (site->is_code)
        site->root = root_kind(site, roots, root_count);
}

bool clf_site_is_label(const struct clf_site *site, const struct clf_site *root)
{
    if (!site->module || !site->module->generated)
        return false;
    /* Without its perf map file it has no name. */
    const char *symbol = site->frame->symbol;
    return symbol ? starts_with(symbol, CLF_LABEL_PREFIX) &&
                        (root->has_label || is_named(root->frame->symbol, CLF_FIBER_ROOT))
                  : root->has_label;
}

bool clf_site_leads_to(const struct clf_site *caller, const struct clf_site *leaf)
{
    struct clf_code target;
    struct clf_code between;
    if (!caller->inspected || !leaf->inspected || caller->module != leaf->module ||
        !function_code(leaf, leaf->address, &target))
        return false;
    const struct clf_machine *machine = leaf->module->object->machine;
    uint64_t callee =
        machine->call_target(caller->segment, caller->address - caller->segment.address + 1);
    if (callee == target.address)
        return true;
    if (!callee || !function_code(caller, callee, &between))
        return false;
    for (size_t at = 0; at <= between.size; at++)
        if (machine->call_target(between, at) == target.address)
            return true;
    return false;
}
