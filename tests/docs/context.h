/* What the manual's fragments leave to the reader. Add a name here when a new one needs it. */
#include <stdio.h>
#include <tare/region.h>
#include <tare/sample.h>

extern struct tare_set *set;
extern const char *name;
extern uint64_t id;

void solve(void);
void serve(void);
