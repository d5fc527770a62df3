#include "openmp/teams.h"

_Thread_local struct member this_member;
