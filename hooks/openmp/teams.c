#include "openmp/teams.h"

_Thread_local struct team_member this_member;
