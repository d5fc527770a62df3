#include "sampling/budget/cost_model.h"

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

static void fade_in(struct recent_rate *rate, double keep, double amount, double base_ns) {
  *rate = (struct recent_rate){keep * rate->amount + amount, keep * rate->base_ns + base_ns};
}

double cost_model_recorder_weight(const struct cost_model *model) {
  return model->busy.base_ns > 0 ? smaller(rate_of(model->busy), 1) : 1;
}

struct tare_costs cost_model_prices(const struct cost_model *model) {
  struct tare_costs costs = model->costs;
  struct recent_rate samples = model->unwinding[PART_SAMPLES];
  if (samples.base_ns >= STACKS_REMEMBERED / 2.0)
    costs.drain_ns = rate_of(samples) + smaller(costs.drain_ns, DECODING_NS);
  costs.fault_ns += cost_model_recorder_weight(model) * rate_of(model->unwinding[PART_FAULTS]);
  return costs;
}

/* The recorder's time is measured as a whole. Samples have a price, unwinding is timed, and the
 * others share the rest. */
static void divide_recorder(double drain_ns, const struct activity *span,
                            double parts[PART_COUNT]) {
  double rest = span->recorder_ns - span->change_ns - span->unwinding_ns[PART_SAMPLES] -
                span->records[PART_SAMPLES] *
                    (span->unwound[PART_SAMPLES] > 0 ? smaller(drain_ns, DECODING_NS) : drain_ns);
  double efforts = 0;
  for (enum cost_part role = PART_FAULTS; role < ROLE_COUNT; role++)
    rest -= span->unwinding_ns[role];
  for (enum cost_part part = 0; part < PART_COUNT; part++)
    efforts += effort[part] * span->records[part];
  for (enum cost_part part = 0; part < PART_COUNT; part++)
    parts[part] = efforts > 0 ? larger(rest, 0) * effort[part] * span->records[part] / efforts : 0;
  parts[PART_WAITS] += span->unwinding_ns[PART_WAITS];
  parts[PART_WAKERS] += span->unwinding_ns[PART_WAKERS];
}

static void add_to_sums(struct cost_model *model, const struct activity *span,
                        const struct span_cost *span_cost) {
  model->cpu_ns += span->cpu_ns;
  model->elapsed_ns += span->elapsed_ns;
  model->recorder_ns += span->recorder_ns;
  model->marks += span->marks;
  model->sample_ns += span_cost->samples + span_cost->counted_events + span_cost->user_states;
  model->fault_ns += span_cost->fault_samples + span_cost->counted_faults;
  model->switch_ns += span_cost->switches + span_cost->switches_for_total + span_cost->lingering +
                      span_cost->waits + span_cost->wakers;
  model->task_ns +=
      span_cost->tasks + span_cost->tasks_for_total + span_cost->later_tasks + span_cost->mappings;
  model->mark_ns += span_cost->marks + span_cost->probes;
}

static void learn_rates(struct cost_model *model, struct setting setting,
                        const struct activity *span, double keep, double base) {
  double echoes = model->limits.has_echo ? span->interrupts * model->costs.echo : 0;
  double events = larger(span->events - echoes, 0);
  /* After a jump in the rate, what came before would only delay the correction. */
  bool has_jumped = base > MEMORY_NS / 8 && events > JUMP * rate_of(model->events) * base;
  if (setting.periods[PART_SAMPLES]) fade_in(&model->events, has_jumped ? 0 : keep, events, base);
  if (setting.periods[PART_SAMPLES])
    fade_in(&model->raw_events, decay(span->cpu_ns / MEMORY_NS), span->events, span->cpu_ns);
  if (setting.periods[PART_FAULTS]) fade_in(&model->faults, keep, span->faults, base);
  if (setting.periods[PART_TASKS]) fade_in(&model->tasks, keep, span->tasks, base);
  if (setting_needs_hooks(setting, model->on_cpus))
    fade_in(&model->raw_switches, keep, span->switches, span->cpu_ns);
  for (enum cost_part role = 0; role < ROLE_COUNT; role++)
    fade_in(&model->unwinding[role], decay(span->unwound[role] / STACKS_REMEMBERED),
            span->unwinding_ns[role], span->unwound[role]);
}

struct charge cost_model_add(struct cost_model *model, struct setting setting,
                             const struct activity *span, bool is_fresh) {
  struct span_cost span_cost = span_cost_of(&model->costs, model->on_cpus, setting, span);
  /* Switches among threads that inherited the same events cost far less than their price. */
  double paid = span_cost_sum(&span_cost), base = larger(span->cpu_ns - paid, span->cpu_ns / 3);
  add_to_sums(model, span, &span_cost);
  fade_in(&model->busy, decay(span->elapsed_ns / BUSY_MEMORY_NS), base,
          larger(span->elapsed_ns - paid - span->recorder_ns, 0));

  double keep = is_fresh ? 0 : decay(span->cpu_ns / MEMORY_NS), recorder[PART_COUNT];
  double weight = cost_model_recorder_weight(model), unavoidable = 0,
         streams = span_cost.fault_samples;
  divide_recorder(model->costs.drain_ns, span, recorder);
  for (enum cost_part part = 0; part < PART_COUNT; part++) {
    double fixed = span_cost_fixed(&span_cost, part) + weight * recorder[part];
    if (part != PART_USER_STATE) *(part >= ROLE_COUNT ? &unavoidable : &streams) += fixed;
    if (part >= ROLE_COUNT || setting.periods[part])
      fade_in(&model->fixed[part], keep, fixed, base);
  }
  learn_rates(model, setting, span, keep, base);
  model->unavoidable_ns += unavoidable;
  return (struct charge){base, paid + weight * span->recorder_ns - unavoidable, streams};
}

void cost_model_add_switches(struct cost_model *model, double switches, double cpu_ns) {
  if (cpu_ns > MEMORY_NS / 3 && switches > rate_of(model->raw_switches) * cpu_ns)
    model->raw_switches = (struct recent_rate){switches / cpu_ns * MEMORY_NS, MEMORY_NS};
}

static double paid_ns(const struct cost_model *model) {
  return model->sample_ns + model->fault_ns + model->switch_ns + model->task_ns + model->mark_ns;
}

static double own_ns(const struct cost_model *model) {
  return larger(model->cpu_ns - paid_ns(model), larger(model->cpu_ns / 10, 1));
}

double cost_model_spent(const struct cost_model *model) {
  double spare_ns = model->elapsed_ns - paid_ns(model) - model->recorder_ns;
  /* A whole machine's clock may not have ticked yet. */
  double own = model->cpu_ns > 0 ? own_ns(model) : larger(spare_ns, 1);
  return paid_ns(model) / own + model->recorder_ns / larger(own_ns(model), spare_ns);
}

double cost_model_unavoidable(const struct cost_model *model) {
  return model->unavoidable_ns / own_ns(model);
}
