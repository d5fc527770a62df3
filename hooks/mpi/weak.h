#ifndef TARE_HOOKS_MPI_WEAK_H
#define TARE_HOOKS_MPI_WEAK_H

/* A program may test a weak reference to learn whether it has MPI, or a call of a newer MPI. This
 * sets back to NULL each such reference that only the hook has satisfied. */
void weak_references_undo(void);

#endif
