#include <stdio.h>
#include <tare/tare.h>

int main(void) {
  struct tare_set *set;
  int64_t values[2];
  if (tare_open(&set, "task-clock,page-faults", NULL) != 0) return puts(tare_last_error()), 1;
  tare_start(set);
  for (volatile int i = 0; i < 1000000; i++) continue;
  if (tare_stop(set, values) != 0) return puts("not exact: tare_details() says why"), 1;
  printf("%lld ns, %lld page faults\n", (long long)values[0], (long long)values[1]);
  return tare_close(set);
}
