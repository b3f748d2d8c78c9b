// Switches inside catch blocks, which every route declines. Throwing runs unstepped.
#include "subject.h"

#include <exception>

extern "C" {

PROOF_FRAME void *bystander(clf_coro *self, void *value)
{
    REQUIRE(!std::current_exception());
    proof_expect("bystander *" ROOT);
    return clf_coro_suspend(self, value);
}

PROOF_FRAME void *switch_in_catch(clf_coro *self, void *to)
{
    proof_run();
    try {
        throw 2;
    } catch (const int &caught) {
        proof_step();
        clf_coro_suspend(self, nullptr);
        clf_coro_transfer(self, static_cast<clf_coro *>(to), nullptr);
        proof_expect("switch_in_catch *" ROOT);
        REQUIRE(caught == 2 && std::current_exception());
        proof_run();
    }
    proof_step();
    return nullptr;
}

PROOF_FRAME void resume_in_catch(uint64_t flags)
{
    clf_coro *coro, *to;
    clf_coro_options options = {};
    options.flags = flags;
    proof_run();
    REQUIRE(clf_coro_create(&coro, switch_in_catch, &options) == 0);
    REQUIRE(clf_coro_create(&to, bystander, &options) == 0);
    try {
        throw 1;
    } catch (const int &caught) {
        proof_step();
        clf_coro_resume(coro, to);
        proof_expect("resume_in_catch play_cxx_scenes main * _start");
        REQUIRE(caught == 1 && std::current_exception());
        proof_run();
    }
    proof_step();
    while (!clf_coro_done(coro))
        clf_coro_resume(coro, nullptr);
    clf_coro_destroy(coro);
    clf_coro_destroy(to);
}

PROOF_FRAME void play_cxx_scenes(void)
{
    resume_in_catch(0);
    resume_in_catch(CLF_CORO_OWN_FP);
    proof_expect("play_cxx_scenes main * _start");
}
}
