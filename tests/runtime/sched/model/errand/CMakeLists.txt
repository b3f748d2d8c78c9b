# A third, tiny verifier; errand.pml describes its scenes.
clf_register_test(model_errand_build LABELS model
    COMMAND ${check} build ${CMAKE_CURRENT_SOURCE_DIR}/errand.pml)
set_tests_properties(model_errand_build PROPERTIES FIXTURES_SETUP model_errand)

function(add_errand_test scene fault)
    string(TOLOWER model_errand_${scene}_${fault} name)
    clf_register_test(${name} LABELS model COMMAND ${check} ${scene} ${fault} ${ARGN})
    set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED model_errand)
endfunction()

set(stuck "invalid end state")
add_errand_test(ALERT SOUND)
add_errand_test(KNOCK SOUND)
add_errand_test(ALERT ALERT_WITHOUT_BELL ${stuck})
add_errand_test(ALERT BELL_BEFORE_DUE ${stuck})
add_errand_test(KNOCK BELL_OUTSIDE_FUTEX ${stuck})
add_errand_test(KNOCK NOT_HELD "in_fiber")
add_errand_test(KNOCK HELD_AFTER_LOOK "in_fiber")
