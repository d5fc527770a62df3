/* A uprobe in a file that nothing runs. */
#ifndef TARE_KERNEL_IDLE_PROBE_H
#define TARE_KERNEL_IDLE_PROBE_H

/* A change to any uprobe makes the kernel wait first, unless it has only just waited for another.
 * Before Linux 6.12, each thread that hits the probe meanwhile waits too. Nothing hits this probe,
 * so opening it first gets the wait done without delaying the program. Returns its event's
 * descriptor, or a negative errno. */
int idle_probe_open(void);

#endif
