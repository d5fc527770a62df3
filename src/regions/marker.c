#include "regions/marker.h"

static struct node idle_node = {.quick_end = NO_QUICK_END, .salt = TABLE_MULTIPLIER};
struct marker idle_marker = {
    .set = &meter_closed, .current = &idle_node, .base = &idle_node, .table = EMPTY_TABLE};

_Thread_local struct marker *this_marker = &idle_marker;
