#include "openmp/teams.h"

_Thread_local struct member this_member;

const char inner_barrier[] = "omp barrier", last_barrier[] = "omp barrier at end";
