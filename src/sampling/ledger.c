#include "sampling/ledger.h"

#include "support/arithmetic.h"

#define MEMORY_NS 3e7      /* of CPU time, over which older spans fade */
#define BUSY_MEMORY_NS 2e8 /* of elapsed time; longer than the ticks that CPU time may come in */
#define DECODING_NS 1000   /* at most, for a sample */
#define JUMP 1.5
#define STACKS_REMEMBERED 16

/* Roughly what each takes of the recorder's time, beside a record of a switch. */
static const double effort[PART_COUNT] = {
    [PART_FAULTS] = 2,  [PART_USER_STATE] = 2, [PART_SWITCHES] = 1, [PART_TASKS] = 3,
    [PART_MARKS] = 0.5, [PART_DRAINS] = 1000,  [PART_WAITS] = 10,   [PART_WAKERS] = 4,
    [PART_BEGINS] = 2,  [PART_ENDS] = 2};

static void fade_in(struct habit *habit, double keep, double amount, double base_ns) {
  *habit = (struct habit){keep * habit->amount + amount, keep * habit->base_ns + base_ns};
}

double ledger_recorder_weight(const struct ledger *ledger) {
  return ledger->busy.base_ns > 0 ? smaller(habit_rate(ledger->busy), 1) : 1;
}

struct tare_costs ledger_prices(const struct ledger *ledger) {
  struct tare_costs costs = ledger->costs;
  struct habit samples = ledger->unwinding[PART_SAMPLES];
  if (samples.base_ns >= STACKS_REMEMBERED / 2.0)
    costs.drain_ns = habit_rate(samples) + smaller(costs.drain_ns, DECODING_NS);
  costs.fault_ns += ledger_recorder_weight(ledger) * habit_rate(ledger->unwinding[PART_FAULTS]);
  return costs;
}

/* The recorder's time is measured as a whole. Samples have a price, unwinding is timed, and the
 * others share the rest. */
static void divide_recorder(double drain_ns, const struct usage *span, double parts[PART_COUNT]) {
  double rest = span->recorder_ns - span->change_ns - span->unwinding_ns[PART_SAMPLES] -
                span->records[PART_SAMPLES] *
                    (span->unwound[PART_SAMPLES] > 0 ? smaller(drain_ns, DECODING_NS) : drain_ns);
  double efforts = 0;
  for (enum part role = PART_FAULTS; role < ROLE_COUNT; role++) rest -= span->unwinding_ns[role];
  for (enum part part = 0; part < PART_COUNT; part++) efforts += effort[part] * span->records[part];
  for (enum part part = 0; part < PART_COUNT; part++)
    parts[part] = efforts > 0 ? larger(rest, 0) * effort[part] * span->records[part] / efforts : 0;
  parts[PART_WAITS] += span->unwinding_ns[PART_WAITS];
  parts[PART_WAKERS] += span->unwinding_ns[PART_WAKERS];
}

static void add_to_sums(struct ledger *ledger, const struct usage *span, const struct bill *bill) {
  ledger->cpu_ns += span->cpu_ns;
  ledger->elapsed_ns += span->elapsed_ns;
  ledger->recorder_ns += span->recorder_ns;
  ledger->marks += span->marks;
  ledger->sample_ns += bill->samples + bill->counted_events + bill->user_states;
  ledger->fault_ns += bill->fault_samples + bill->counted_faults;
  ledger->switch_ns +=
      bill->switches + bill->switches_for_total + bill->lingering + bill->waits + bill->wakers;
  ledger->task_ns += bill->tasks + bill->tasks_for_total + bill->later_tasks + bill->mappings;
  ledger->mark_ns += bill->marks + bill->probes;
}

static void learn_rates(struct ledger *ledger, struct setting setting, const struct usage *span,
                        double keep, double base) {
  double echoes = ledger->limits.has_echo ? span->interrupts * ledger->costs.echo : 0;
  double events = larger(span->events - echoes, 0);
  /* After a jump in the rate, what came before would only delay the correction. */
  bool has_jumped = base > MEMORY_NS / 8 && events > JUMP * habit_rate(ledger->events) * base;
  if (setting.periods[PART_SAMPLES]) fade_in(&ledger->events, has_jumped ? 0 : keep, events, base);
  if (setting.periods[PART_SAMPLES])
    fade_in(&ledger->raw_events, decay(span->cpu_ns / MEMORY_NS), span->events, span->cpu_ns);
  if (setting.periods[PART_FAULTS]) fade_in(&ledger->faults, keep, span->faults, base);
  if (setting.periods[PART_TASKS]) fade_in(&ledger->tasks, keep, span->tasks, base);
  if (setting_needs_hooks(setting, ledger->on_cpus))
    fade_in(&ledger->raw_switches, keep, span->switches, span->cpu_ns);
  for (enum part role = 0; role < ROLE_COUNT; role++)
    fade_in(&ledger->unwinding[role], decay(span->unwound[role] / STACKS_REMEMBERED),
            span->unwinding_ns[role], span->unwound[role]);
}

struct charge ledger_add(struct ledger *ledger, struct setting setting, const struct usage *span,
                         bool is_fresh) {
  struct bill bill = bill_for(&ledger->costs, ledger->on_cpus, setting, span);
  /* Switches among threads that inherited the same events cost far less than their price. */
  double paid = bill_sum(&bill), base = larger(span->cpu_ns - paid, span->cpu_ns / 3);
  add_to_sums(ledger, span, &bill);
  fade_in(&ledger->busy, decay(span->elapsed_ns / BUSY_MEMORY_NS), base,
          larger(span->elapsed_ns - paid - span->recorder_ns, 0));

  double keep = is_fresh ? 0 : decay(span->cpu_ns / MEMORY_NS), recorder[PART_COUNT];
  double weight = ledger_recorder_weight(ledger), unavoidable = 0, streams = bill.fault_samples;
  divide_recorder(ledger->costs.drain_ns, span, recorder);
  for (enum part part = 0; part < PART_COUNT; part++) {
    double fixed = bill_fixed(&bill, part) + weight * recorder[part];
    if (part != PART_USER_STATE) *(part >= ROLE_COUNT ? &unavoidable : &streams) += fixed;
    if (part >= ROLE_COUNT || setting.periods[part])
      fade_in(&ledger->fixed[part], keep, fixed, base);
  }
  learn_rates(ledger, setting, span, keep, base);
  ledger->unavoidable_ns += unavoidable;
  return (struct charge){base, paid + weight * span->recorder_ns - unavoidable, streams};
}

void ledger_add_switches(struct ledger *ledger, double switches, double cpu_ns) {
  if (cpu_ns > MEMORY_NS / 3 && switches > habit_rate(ledger->raw_switches) * cpu_ns)
    ledger->raw_switches = (struct habit){switches / cpu_ns * MEMORY_NS, MEMORY_NS};
}

static double paid_ns(const struct ledger *ledger) {
  return ledger->sample_ns + ledger->fault_ns + ledger->switch_ns + ledger->task_ns +
         ledger->mark_ns;
}

static double own_ns(const struct ledger *ledger) {
  return larger(ledger->cpu_ns - paid_ns(ledger), larger(ledger->cpu_ns / 10, 1));
}

double ledger_spent(const struct ledger *ledger) {
  double spare_ns = ledger->elapsed_ns - paid_ns(ledger) - ledger->recorder_ns;
  /* A whole machine's clock may not have ticked yet. */
  double own = ledger->cpu_ns > 0 ? own_ns(ledger) : larger(spare_ns, 1);
  return paid_ns(ledger) / own + ledger->recorder_ns / larger(own_ns(ledger), spare_ns);
}

double ledger_unavoidable(const struct ledger *ledger) {
  return ledger->unavoidable_ns / own_ns(ledger);
}
