/* The program's side of request marks. */
#ifndef TARE_SAMPLING_MARKS_H
#define TARE_SAMPLING_MARKS_H

/* Sets up this process's area, as its first mark would. Returns its descriptor, or -1. */
int marks_prepare(void);

#endif
