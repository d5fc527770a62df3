#include "sampling/budget/control.h"

#include <math.h>
#include <string.h>

#include "support/arithmetic.h"

#define AIM 0.9 /* of the budget; it leaves room for the calibration's error */

/* These are spans of CPU time. Times the budget, they are amounts of credit. */
#define WINDOW_NS 4e6    /* the least on which a decision rests */
#define REPAYMENT_NS 5e7 /* over which a debt is made up for */
#define SAVINGS_NS 2e8   /* the most that is put by for spikes */
#define CYCLE_NS 2e8     /* a burst and its gap, unless opening is costly */

#define SAMPLE_FLOOR 0.2 /* of the streams' room */
/* Of the budget. Bursts would lose much evidence to save so little. */
#define NOT_WORTH_GAPS 0.2

#define CHANGE_PAYBACK 2       /* a change must save this many times its cost */
#define MOST_IN_BURST 0.1      /* the share of a burst that goes on samples */
#define LINGERING_PAYBACK 0.25 /* a burst is worth this share of what lingers after it */
#define JITTER 0.3 /* of a burst's price, so that gaps follow no rhythm of the program */
#define LONGEST_FAULT_PERIOD 4096.0

/* The share of the program's time that the streams may take. */
static double room_of(const struct budget_control *control) {
  double unavoidable = 0;
  for (enum cost_part part = ROLE_COUNT; part < PART_COUNT; part++)
    unavoidable += rate_of(control->model.fixed[part]);
  return larger(AIM * control->budget - unavoidable, LEAST_ROOM * control->budget);
}

/* A debt that may come of a passing spike, or of starting up. */
static double tolerance_ns(const struct budget_control *control) {
  return smaller(1e8 * control->budget, larger(2e6, 4e7 * control->budget));
}

static double fault_demand(const struct cost_model *model) {
  return rate_of(model->faults) * cost_model_prices(model).fault_ns;
}

static double stream_share(const struct cost_model *model, struct setting setting,
                           enum cost_part role) {
  if (!setting.periods[role] || role == PART_USER_STATE) return 0;
  double samples = role == PART_FAULTS ? fault_demand(model) / (double)setting.periods[role] : 0;
  return rate_of(model->fixed[role]) + samples;
}

/* What a setting costs, apart from the samples of the sampled event. */
static double fixed_share(const struct cost_model *model, struct setting setting) {
  double share = 0;
  for (enum cost_part role = 0; role < ROLE_COUNT; role++)
    share += stream_share(model, setting, role);
  return share;
}

static double least_sample_share(double room, double budget) {
  return larger(SAMPLE_FLOOR * room, LEAST_ROOM * budget);
}

double most_fixed_share(double room, double budget) {
  return larger(room - least_sample_share(room, budget), NOT_WORTH_GAPS * budget);
}

static bool fits(const struct budget_control *control, struct setting setting, double margin) {
  return margin * fixed_share(&control->model, setting) <=
         most_fixed_share(room_of(control), control->budget);
}

/* What the program will still pay after this setting's streams are closed, since the kernel keeps
 * its hooks in every switch for a while. */
static double lingering_ns(const struct cost_model *model, struct setting setting) {
  if (!setting_needs_hooks(setting, model->on_cpus)) return 0;
  return rate_of(model->raw_switches) * model->costs.after_switch_ns * LINGERING_NS *
         rate_of(model->busy);
}

/* An event that did not occur in the span is counted once, as it may only be rare. On whole CPUs,
 * other programs may cause it at its full rate. */
static double event_rate(const struct cost_model *model) {
  return larger(larger(model->events.amount, 1) / larger(model->events.base_ns, 1),
                model->on_cpus ? model->costs.event_rate : 0);
}

static double capped(const struct budget_control *control, double share) {
  return control->most_for_samples > 0 ? smaller(share, control->most_for_samples) : share;
}

static uint64_t sample_period(const struct budget_control *control, double share) {
  const struct cost_model *model = &control->model;
  share = capped(control, share);
  struct tare_costs prices = cost_model_prices(model);
  if (model->has_user_state) share = share_for_samples(&prices, share);
  return period_for(&prices, model->limits, event_rate(model), share);
}

uint64_t budget_first_period(const struct budget_control *control) {
  const struct cost_model *model = &control->model;
  return period_for(&model->costs, model->limits, model->costs.event_rate,
                    capped(control, 0.8 * control->budget));
}

static uint64_t best_fault_period(const struct budget_control *control, uint64_t now) {
  if (!now) return 0;
  double period = rounded_up(fault_demand(&control->model) / (FAULT_CEILING * control->budget));
  period = smaller(larger(period, LEAST_FAULT_PERIOD), LONGEST_FAULT_PERIOD);
  return period > 1.5 * (double)now || period < (double)now / 2 ? (uint64_t)period : now;
}

/* ---- Closing streams, and opening them again ---- */

bool stream_is_optional(enum cost_part role, bool on_cpus, bool needs_switches) {
  if (role == PART_FAULTS || role == PART_WAITS || role == PART_WAKERS) return true;
  return on_cpus && !(role == PART_SWITCHES && needs_switches);
}

static bool is_optional(const struct budget_control *control, enum cost_part role) {
  return stream_is_optional(role, control->model.on_cpus, control->needs_switches);
}

static struct setting without_waits(struct setting setting) {
  setting.periods[PART_WAITS] = setting.periods[PART_WAKERS] = 0;
  return setting;
}

/* The total's counter makes switches slower, and that cannot be charged once they are not recorded.
 * So it is closed with them. */
static void close_stream(const struct budget_control *control, struct setting *setting,
                         enum cost_part role) {
  if (role == PART_SWITCHES) setting->periods[PART_TOTAL] = 0;
  if (role == PART_SWITCHES || role == PART_WAITS) *setting = without_waits(*setting);
  if (is_optional(control, role)) setting->periods[role] = 0;
  if (role == PART_TOTAL && control->shares[PART_SWITCHES] == 0 &&
      is_optional(control, PART_SWITCHES))
    setting->periods[PART_SWITCHES] = 0;
}

/* Closes one optional stream that is over its share. Returns whether there was one. */
static bool close_one_stream(const struct budget_control *control, struct setting *setting) {
  const struct cost_model *model = &control->model;
  /* Faults explain more slow requests than switches do, so in a program with requests they are
   * closed last. */
  const enum cost_part order[] = {
      PART_TOTAL,    PART_WAKERS, PART_WAITS, control->has_seen_marks ? PART_SWITCHES : PART_FAULTS,
      PART_SWITCHES, PART_FAULTS};
  /* Beside much costlier streams, a cheap one is not worth giving up. */
  double whole = larger(control->budget, fixed_share(model, *setting) / 2);
  for (const enum cost_part *role = order; role < order + sizeof order / sizeof *order; role++) {
    if (!is_optional(control, *role) ||
        stream_share(model, *setting, *role) <= control->shares[*role] * whole)
      continue;
    close_stream(control, setting, *role);
    /* If switches alone cost far too much, close them now and not at the next decision. */
    if (stream_share(model, *setting, PART_SWITCHES) > 2 * control->budget && model->on_cpus)
      close_stream(control, setting, PART_SWITCHES);
    return true;
  }
  return false;
}

/* What the stacks of waits and their wakers would cost, by how often the program switches. Some
 * kernels give a wake-up's stack for both sides, and the recorder adds about half. */
static double foreseen_share(const struct cost_model *model, struct setting setting) {
  double switches = rate_of(model->raw_switches);
  struct activity activity = {.switches = switches,
                              .tasks = rate_of(model->tasks),
                              .wait_stacks = setting.periods[PART_WAITS] ? 1.5 * switches : 0,
                              .waker_stacks = setting.periods[PART_WAKERS] ? 2 * switches : 0};
  struct span_cost span_cost = span_cost_of(&model->costs, model->on_cpus, setting, &activity);
  return span_cost.waits + span_cost.wakers;
}

static double budget_for(const struct budget_control *control, double fixed) {
  return (fixed + AIM * control->budget - room_of(control)) / AIM / (1 - SAMPLE_FLOOR);
}

/* With marks, waits may take half of what the other streams leave, since samples explain requests
 * too. With probes they may take all of it, since that user wants requests above all. */
static double wait_weight(struct setting setting) {
  return setting.periods[PART_BEGINS] ? 1 : 2;
}

static struct setting with_waits_that_fit(const struct budget_control *control,
                                          struct setting setting) {
  const struct cost_model *model = &control->model;
  double room = room_of(control), left = room - least_sample_share(room, control->budget) -
                                         fixed_share(model, without_waits(setting));
  for (enum cost_part role = PART_WAITS; role <= PART_WAKERS; role++) {
    struct setting more = setting;
    more.periods[role] = 1;
    if (!control->has_seen_marks || !setting.periods[PART_SWITCHES] || control->shares[role] == 0 ||
        (control->budget > 0 && wait_weight(setting) * foreseen_share(model, more) > left))
      break;
    setting = more;
  }
  return setting;
}

static void add_need(struct recent_rate *need, double budget, double cpu_ns) {
  *need = (struct recent_rate){need->amount + budget * cpu_ns, need->base_ns + cpu_ns};
}

static void note_what_is_given_up(struct budget_control *control, struct setting now,
                                  double cpu_ns) {
  const struct cost_model *model = &control->model;
  struct setting all = control->mode == MODE_STEADY ? now : control->in_bursts;
  bool lacks_waits = false;
  if (all.periods[PART_BEGINS] && control->mode != MODE_STEADY)
    add_need(&control->budget_for_probes,
             budget_for(control, fixed_share(model, without_waits(all))), cpu_ns);
  all.periods[PART_SWITCHES] = 1;
  for (enum cost_part role = PART_WAITS; role <= PART_WAKERS; role++) {
    all.periods[role] = control->shares[role] > 0;
    lacks_waits |= all.periods[role] && !now.periods[role];
  }
  if (!lacks_waits || !control->has_seen_marks || control->budget <= 0) return;
  double fixed =
      fixed_share(model, without_waits(all)) + wait_weight(all) * foreseen_share(model, all);
  add_need(&control->budget_for_waits, budget_for(control, fixed), cpu_ns);
}

/* The total's counter stays closed, as its total could not become exact again. */
static struct setting restored(const struct budget_control *control, struct setting setting) {
  if (control->shares[PART_SWITCHES] > 0) setting.periods[PART_SWITCHES] = 1;
  if (control->shares[PART_FAULTS] > 0 && control->has_seen_marks && !setting.periods[PART_FAULTS])
    setting.periods[PART_FAULTS] = best_fault_period(control, FIRST_FAULT_PERIOD);
  return with_waits_that_fit(control, setting);
}

static bool is_same(struct setting a, struct setting b) {
  return memcmp(&a, &b, sizeof a) == 0;
}

/* The credit at which closed streams are opened again. It covers the attempt even if they turn out
 * as expensive as before. */
static double retry_price(const struct budget_control *control, struct setting setting) {
  const struct cost_model *model = &control->model;
  struct setting all = restored(control, setting);
  if (is_same(all, setting)) return 0;
  return SAVINGS_NS * control->budget + WINDOW_NS * fixed_share(model, all) +
         lingering_ns(model, all) - lingering_ns(model, setting);
}

void budget_expect_switches(struct budget_control *control, double switch_rate,
                            struct setting *setting) {
  struct cost_model *model = &control->model;
  model->raw_switches = (struct recent_rate){switch_rate * WINDOW_NS, WINDOW_NS};
  model->fixed[PART_SWITCHES] =
      (struct recent_rate){model->raw_switches.amount * model->costs.cpu_switch_ns, WINDOW_NS};
  if (rate_of(model->fixed[PART_SWITCHES]) > control->budget)
    close_stream(control, setting, PART_SWITCHES);
}

/* ---- Bursts ---- */

double burst_sample_share(double fixed, double room) {
  return larger(smaller(fixed / 2, MOST_IN_BURST), room);
}

static double burst_share(const struct budget_control *control) {
  double fixed = fixed_share(&control->model, control->in_bursts);
  return fixed + burst_sample_share(fixed, room_of(control));
}

/* If the lingering hooks alone would use most of the budget, gaps must be long enough for them to
 * go off. Returns their cost in that case, and otherwise 0. */
static double costly_lingering_ns(const struct budget_control *control) {
  const struct cost_model *model = &control->model;
  double lingering = lingering_ns(model, control->in_bursts);
  return lingering > 0.7 * room_of(control) * LINGERING_NS * rate_of(model->busy) ? lingering : 0;
}

static double burst_spending_ns(const struct budget_control *control) {
  double opening = control->burst_open_ns * cost_model_recorder_weight(&control->model);
  return larger(larger(room_of(control) * CYCLE_NS, CHANGE_PAYBACK * opening),
                LINGERING_PAYBACK * costly_lingering_ns(control));
}

static void begin_burst(struct budget_control *control, double spending_ns,
                        struct setting *setting) {
  const struct cost_model *model = &control->model;
  struct setting *next = &control->in_bursts;
  next->periods[PART_FAULTS] = best_fault_period(control, next->periods[PART_FAULTS]);
  next->periods[PART_SAMPLES] =
      sample_period(control, burst_sample_share(fixed_share(model, *next), room_of(control)));
  *setting = *next;
  control->mode = MODE_BURST;
  control->burst_left_ns = spending_ns;
  control->slow_down_at_ns = model->elapsed_ns + CYCLE_NS;
}

/* Starts with a burst, since a report fills each gap from the samples on both sides of it. */
static void begin_bursts(struct budget_control *control, struct setting open,
                         struct setting *setting) {
  if (control->model.on_cpus) close_stream(control, &open, PART_TOTAL);
  control->in_bursts = open;
  begin_burst(control, room_of(control) * CYCLE_NS / 2, setting);
}

/* A burst is paid for in advance, so that the budget holds whenever the program ends. */
static void decide_in_gap(struct budget_control *control, struct setting *setting) {
  double spending = burst_spending_ns(control);
  double price = spending * (1 + JITTER * (double)control->chance / UINT32_MAX) +
                 larger(costly_lingering_ns(control) - room_of(control) * LINGERING_NS / 2, 0);
  if (control->credit_ns < price) return;
  control->chance = control->chance * 1664525 + 1013904223;
  begin_burst(control, spending, setting);
}

static void decide_in_burst(struct budget_control *control, struct setting *setting) {
  enum { STEADY_MARGIN = 2 };
  const struct cost_model *model = &control->model;
  if (control->undecided_ns >= WINDOW_NS && fits(control, *setting, STEADY_MARGIN)) {
    control->mode = MODE_STEADY;
    setting->periods[PART_SAMPLES] =
        sample_period(control, room_of(control) - fixed_share(model, *setting));
  } else if (control->burst_left_ns <= room_of(control) * CYCLE_NS / 10) {
    control->mode = MODE_GAP;
    close_one_stream(control, &control->in_bursts);
    *setting = (struct setting){0};
  } else if (model->on_cpus && model->elapsed_ns > control->slow_down_at_ns) {
    /* If the program has gone idle, the burst would never end, and other programs would keep paying
     * for its short period. */
    control->slow_down_at_ns = INFINITY;
    setting->periods[PART_SAMPLES] = sample_period(control, room_of(control));
  }
}

/* ---- Sampling all the time ---- */

static void follow_rates(struct budget_control *control, struct setting *setting) {
  const struct cost_model *model = &control->model;
  struct setting best = *setting;
  double room = room_of(control), debt = larger(-control->credit_ns, 0);
  double now = (double)setting->periods[PART_SAMPLES];
  double faults_now = (double)setting->periods[PART_FAULTS];
  best.periods[PART_FAULTS] = best_fault_period(control, setting->periods[PART_FAULTS]);
  double faults = (double)best.periods[PART_FAULTS];
  double period =
      (double)sample_period(control, larger(room - fixed_share(model, best) - debt / REPAYMENT_NS,
                                            least_sample_share(room, control->budget)));
  if (period <= 1.1 * now && period >= 0.8 * now) period = now;
  best.periods[PART_SAMPLES] = (uint64_t)period;

  struct tare_costs prices = cost_model_prices(model);
  double misspent = event_rate(model) * sample_price(&prices) * fabs(1 / period - 1 / now);
  if (faults > faults_now)
    misspent += fault_demand(model) * (1 / faults_now - 1 / faults);
  else if (faults < faults_now)
    misspent += control->budget; /* evidence is being lost */
  control->misspent_ns = misspent > 0 ? control->misspent_ns + misspent * control->undecided_ns : 0;
  if (control->misspent_ns <= CHANGE_PAYBACK * control->change_ns) return;
  control->misspent_ns = 0;
  *setting = best;
}

/* What the streams may still overspend before one is closed. Debt from before the present overrun
 * does not count. */
static double leeway_ns(const struct budget_control *control) {
  return tolerance_ns(control) + larger(control->credit_ns, -control->overrun_ns);
}

static void decide_steadily(struct budget_control *control, struct setting *setting) {
  struct setting tuned = *setting;
  tuned.periods[PART_FAULTS] = best_fault_period(control, tuned.periods[PART_FAULTS]);
  double retry = retry_price(control, *setting);
  if (leeway_ns(control) < 0 && !fits(control, tuned, 1)) {
    control->overrun_ns = 0.75 * tolerance_ns(control);
    if (!close_one_stream(control, setting)) begin_bursts(control, tuned, setting);
  } else if (retry > 0 && control->credit_ns >= retry) {
    *setting = restored(control, *setting);
    control->credit_ns = retry - SAVINGS_NS * control->budget;
  } else {
    follow_rates(control, setting);
  }
}

/* The CPU time after which the next decision will be due, at the present rates. */
static double until_due_ns(const struct budget_control *control, struct setting setting) {
  if (control->mode == MODE_BURST) {
    double share = burst_share(control);
    return larger(control->burst_left_ns, 0) * (1 + share) / share;
  }
  if (control->mode == MODE_GAP || control->budget <= 0) return INFINITY;
  if (control->is_fresh) return 1.25 * WINDOW_NS;
  double excess =
      fixed_share(&control->model, setting) - most_fixed_share(room_of(control), control->budget);
  if (excess <= 0) return INFINITY;
  return larger(leeway_ns(control) / excess, 1.25 * WINDOW_NS);
}

double budget_wait_ns(const struct budget_control *control, struct setting setting) {
  return until_due_ns(control, setting) / larger(rate_of(control->model.busy), 1e-3);
}

void budget_add_span(struct budget_control *control, struct setting setting,
                     const struct activity *span) {
  struct charge charge =
      cost_model_add(&control->model, setting, span, control->is_fresh && span->cpu_ns > 0);
  control->is_fresh &= span->cpu_ns == 0;
  note_what_is_given_up(control, setting, span->cpu_ns);
  /* Other programs may be hitting the probes while this one is idle. */
  control->undecided_ns += larger(span->cpu_ns, span->probe_ns);
  control->burst_left_ns -=
      charge.avoidable_ns - span->change_ns * cost_model_recorder_weight(&control->model);
  /* Without bursts, the margin below the budget pays for spikes and for trying streams again. */
  bool is_steady = control->mode == MODE_STEADY;
  double earning = room_of(control);
  if (is_steady)
    earning = larger(earning + (1 - AIM) * control->budget,
                     (LEAST_ROOM + NOT_WORTH_GAPS) * control->budget);
  double allowed_ns = most_fixed_share(room_of(control), control->budget) * charge.base_ns;
  control->overrun_ns = is_steady
                            ? smaller(larger(control->overrun_ns + charge.fixed_ns - allowed_ns, 0),
                                      2 * tolerance_ns(control))
                            : 0;
  control->credit_ns += earning * charge.base_ns - charge.avoidable_ns;
  if (is_steady)
    control->credit_ns = smaller(
        control->credit_ns, larger(SAVINGS_NS * control->budget, retry_price(control, setting)));
}

/* At the first mark, opens the streams that explain requests. Returns true if that must be done
 * before any other change. */
static bool open_for_requests(struct budget_control *control, struct setting *setting) {
  bool is_steady = control->mode == MODE_STEADY;
  struct setting *next = is_steady ? setting : &control->in_bursts;
  bool lacks_faults = control->shares[PART_FAULTS] > 0 && !next->periods[PART_FAULTS];
  control->has_seen_marks = true;
  if (!next->periods[PART_USER_STATE]) next->periods[PART_USER_STATE] = control->user_state_period;
  control->model.has_user_state = control->user_state_period;
  if (lacks_faults) next->periods[PART_FAULTS] = FIRST_FAULT_PERIOD;
  if (is_steady) *next = with_waits_that_fit(control, *next);
  return is_steady && lacks_faults;
}

bool budget_decide(struct budget_control *control, struct setting *setting) {
  struct setting before = *setting;
  enum budget_mode mode = control->mode;
  if (!control->has_seen_marks && control->model.marks > 0 && open_for_requests(control, setting))
    return true;
  if (control->budget <= 0 || (mode == MODE_STEADY && control->undecided_ns < WINDOW_NS))
    return !is_same(before, *setting);
  if (mode == MODE_STEADY) decide_steadily(control, setting);
  if (mode == MODE_BURST) decide_in_burst(control, setting);
  if (mode == MODE_GAP) decide_in_gap(control, setting);
  if (mode != MODE_BURST || control->mode != MODE_BURST) control->undecided_ns = 0;
  uint64_t *periods = setting->periods;
  if (periods[PART_USER_STATE] && periods[PART_SAMPLES] != before.periods[PART_SAMPLES])
    periods[PART_USER_STATE] = user_state_period(
        (double)periods[PART_SAMPLES] / event_rate(&control->model), control->max_rate);
  return !is_same(before, *setting);
}

void budget_changed(struct budget_control *control, struct setting before, struct setting now,
                    double change_ns) {
  /* When the set of streams changes, the rates are learnt afresh. The earlier spans may include the
   * program's start, which is not typical. */
  control->is_fresh |= !settings_have_same_streams(before, now);
  if (before.periods[PART_SAMPLES] && now.periods[PART_SAMPLES])
    control->change_ns = change_ns;
  else if (now.periods[PART_SAMPLES])
    control->burst_open_ns = change_ns;
  else if (before.periods[PART_SAMPLES])
    control->burst_open_ns += change_ns;
  else
    control->mode = MODE_GAP, control->credit_ns = 0;
}

void budget_fill_totals(const struct budget_control *control, struct tare_sample_totals *totals) {
  const struct cost_model *model = &control->model;
  totals->sample_cost = (uint64_t)model->sample_ns;
  totals->fault_cost = (uint64_t)model->fault_ns;
  totals->switch_cost = (uint64_t)model->switch_ns;
  totals->task_cost = (uint64_t)model->task_ns;
  totals->mark_cost = (uint64_t)model->mark_ns;
  totals->recorder_cost = (uint64_t)model->recorder_ns;
  totals->spent = model->costs.size ? cost_model_spent(model) : NAN;
  totals->least_budget = 0;
  /* An excess of up to 2% is within the calibration's own error. */
  if (control->budget <= 0 || totals->spent <= 1.02 * control->budget) return;
  /* A short run ends before its first burst is paid off. */
  double least = cost_model_unavoidable(model) / (1 - LEAST_ROOM);
  totals->least_budget = least > control->budget ? least : totals->spent;
}
