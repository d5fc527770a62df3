/* What the manual's fragments leave to the reader. Add a name here when a new one needs it. */
#include <stdio.h>
#include <stdlib.h>
#include <tare/overflow.h>
#include <tare/region.h>
#include <tare/sample.h>
#include <unistd.h>

extern struct tare_set *set;
extern const char *name;
extern uint64_t id;
extern int running;
extern void *context;

void work(void);
void solve(void);
void serve(void);
void note(int64_t index, uint64_t address);
int visit(const struct tare_record *record, void *context);
