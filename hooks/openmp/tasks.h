/* Counts a task that runs inside a barrier as work, and not as waiting.
 *
 * The task's function is swapped for a stand-in, which ends the barrier's region while the task
 * runs. The runtime lays out the task's data, so the real function cannot be stored there. Each
 * function therefore has a stand-in of its own. */
#ifndef TARE_HOOKS_OPENMP_TASKS_H
#define TARE_HOOKS_OPENMP_TASKS_H

#include <stdint.h>

typedef void gcc_body(void *data);
typedef int32_t llvm_task(int32_t thread, void *task);

/* These give the function itself when no stand-in is left. */
gcc_body *gcc_task_stand_in(gcc_body *function);
llvm_task *llvm_task_stand_in(llvm_task *function);

#endif
