/* A uprobe in a file that nothing runs. */
#ifndef TARE_KERNEL_IDLE_PROBE_H
#define TARE_KERNEL_IDLE_PROBE_H

/* A change to any uprobe first waits for the kernel, unless another has only just done so. Before
 * Linux 6.12, each thread that hits that probe meanwhile waits too. Opening this one does the
 * waiting, at nobody's cost. Returns its event's descriptor, or a negative errno. */
int idle_probe_open(void);

#endif
