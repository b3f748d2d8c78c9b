/* clf_move_to, against sweep_fiber. A migratable fiber has yielded on worker 0, and worker 1 has
 * stolen it. The sweep shrinks a fiber without holding it if it is pinned, and last ran there. */

byte task_worker;
bool is_pinned, on_stack;

proctype thief()
{
    if
    :: fault == PINNED_WITHOUT_RELEASE -> on_stack = true; is_pinned = true; task_worker = 1
    :: else -> task_worker = 1; on_stack = true; is_pinned = true
    fi;
    if
    :: fault == HANDED_OVER_ON_STACK -> task_worker = 0; on_stack = false
    :: else -> on_stack = false; task_worker = 0
    fi
}

proctype sweeper()
{
    bool saw_pinned, saw_itself;
    if
    :: fault == SWEEP_READS_WORKER_FIRST -> saw_itself = task_worker == 0; saw_pinned = is_pinned
    :: else -> saw_pinned = is_pinned; saw_itself = task_worker == 0
    fi;
    assert(!(saw_pinned && saw_itself && on_stack))
}
