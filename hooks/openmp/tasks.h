/* Threads run tasks while they are in a barrier, which is work and not waiting. A task's function
 * is swapped for a stand-in that stops the wait meanwhile. The runtime lays out a task's data, so
 * there is no room in it to say which function was meant: each has a stand-in of its own. */
#ifndef TARE_HOOKS_OPENMP_TASKS_H
#define TARE_HOOKS_OPENMP_TASKS_H

#include <stdint.h>

typedef void gcc_body(void *data);
typedef int32_t llvm_task(int32_t thread, void *task);

/* These give the function itself when no stand-in is left. */
gcc_body *gcc_task_stand_in(gcc_body *function);
llvm_task *llvm_task_stand_in(llvm_task *function);

#endif
