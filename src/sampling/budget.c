#include "sampling/budget.h"

#include <math.h>
#include <string.h>

#include "support/arithmetic.h"

#define AIM 0.9 /* of the budget; it leaves room for the calibration's error */

/* These are spans of CPU time. Times the budget, they are amounts of credit. */
#define WINDOW_NS 4e6    /* the least on which a decision rests */
#define REPAYMENT_NS 5e7 /* over which a debt is made up for */
#define SAVINGS_NS 2e8   /* the most that is put by for spikes */
#define CYCLE_NS 2e8     /* a burst and its gap, unless opening is dear */

#define SAMPLE_FLOOR 0.2 /* of the streams' room */
#define NOT_WORTH_GAPS                                                      \
  0.2 /* of the budget: gaps would lose much evidence, and save this little \
       */

#define CHANGE_PAYBACK 2       /* a change must save this many times its cost */
#define MOST_IN_BURST 0.1      /* the share of a burst that goes on samples */
#define LINGERING_PAYBACK 0.25 /* a burst is worth this share of what lingers after it */
#define JITTER 0.3 /* of a burst's price, so that gaps follow no rhythm of the program */
#define LONGEST_FAULT_PERIOD 4096.0

/* The share of the program's time that the streams may take. */
static double room_of(const struct steering *steering) {
  double unavoidable = 0;
  for (enum part part = ROLE_COUNT; part < PART_COUNT; part++)
    unavoidable += habit_rate(steering->ledger.fixed[part]);
  return larger(AIM * steering->budget - unavoidable, LEAST_ROOM * steering->budget);
}

/* A debt that may come of a passing spike, or of starting up. */
static double tolerance_ns(const struct steering *steering) {
  return smaller(1e8 * steering->budget, larger(2e6, 4e7 * steering->budget));
}

static double fault_demand(const struct ledger *ledger) {
  return habit_rate(ledger->faults) * ledger_prices(ledger).fault_ns;
}

static double stream_share(const struct ledger *ledger, struct setting setting, enum part role) {
  if (!setting.periods[role] || role == PART_USER_STATE) return 0;
  double samples = role == PART_FAULTS ? fault_demand(ledger) / (double)setting.periods[role] : 0;
  return habit_rate(ledger->fixed[role]) + samples;
}

/* What a setting costs, apart from the samples of the sampled event. */
static double fixed_share(const struct ledger *ledger, struct setting setting) {
  double share = 0;
  for (enum part role = 0; role < ROLE_COUNT; role++) share += stream_share(ledger, setting, role);
  return share;
}

static double least_sample_share(double room, double budget) {
  return larger(SAMPLE_FLOOR * room, LEAST_ROOM * budget);
}

double most_fixed_share(double room, double budget) {
  return larger(room - least_sample_share(room, budget), NOT_WORTH_GAPS * budget);
}

static bool fits(const struct steering *steering, struct setting setting, double margin) {
  return margin * fixed_share(&steering->ledger, setting) <=
         most_fixed_share(room_of(steering), steering->budget);
}

/* What the program will still pay after this setting's streams are closed. */
static double lingering_ns(const struct ledger *ledger, struct setting setting) {
  if (!setting_needs_hooks(setting, ledger->on_cpus)) return 0;
  return habit_rate(ledger->raw_switches) * ledger->costs.after_switch_ns * LINGERING_NS *
         habit_rate(ledger->busy);
}

/* An event that was not seen may yet be there, just below one in the span. On whole CPUs, other
 * programs may have it at its full rate. */
static double event_rate(const struct ledger *ledger) {
  return larger(larger(ledger->events.amount, 1) / larger(ledger->events.base_ns, 1),
                ledger->on_cpus ? ledger->costs.event_rate : 0);
}

static double capped(const struct steering *steering, double share) {
  return steering->most_for_samples > 0 ? smaller(share, steering->most_for_samples) : share;
}

static uint64_t sample_period(const struct steering *steering, double share) {
  const struct ledger *ledger = &steering->ledger;
  share = capped(steering, share);
  struct tare_costs prices = ledger_prices(ledger);
  if (ledger->has_user_state) share = share_for_samples(&prices, share);
  return period_for(&prices, ledger->limits, event_rate(ledger), share);
}

uint64_t steering_first_period(const struct steering *steering) {
  const struct ledger *ledger = &steering->ledger;
  return period_for(&ledger->costs, ledger->limits, ledger->costs.event_rate,
                    capped(steering, 0.8 * steering->budget));
}

static uint64_t best_fault_period(const struct steering *steering, uint64_t now) {
  if (!now) return 0;
  double period = rounded_up(fault_demand(&steering->ledger) / (FAULT_CEILING * steering->budget));
  period = smaller(larger(period, LEAST_FAULT_PERIOD), LONGEST_FAULT_PERIOD);
  return period > 1.5 * (double)now || period < (double)now / 2 ? (uint64_t)period : now;
}

/* ---- Closing streams, and opening them again ---- */

/* Where the samples' own event makes switches dearer, they must be seen in order to be charged. */
static bool can_be_spared(const struct steering *steering, enum part role) {
  if (role == PART_FAULTS || role == PART_WAITS || role == PART_WAKERS) return true;
  return steering->ledger.on_cpus && !(role == PART_SWITCHES && steering->needs_switches);
}

static struct setting without_waits(struct setting setting) {
  setting.periods[PART_WAITS] = setting.periods[PART_WAKERS] = 0;
  return setting;
}

/* The total's counter makes switches dearer, so it goes when they are no longer seen. */
static void close_stream(const struct steering *steering, struct setting *setting, enum part role) {
  if (role == PART_SWITCHES) setting->periods[PART_TOTAL] = 0;
  if (role == PART_SWITCHES || role == PART_WAITS) *setting = without_waits(*setting);
  if (can_be_spared(steering, role)) setting->periods[role] = 0;
  if (role == PART_TOTAL && steering->shares[PART_SWITCHES] == 0 &&
      can_be_spared(steering, PART_SWITCHES))
    setting->periods[PART_SWITCHES] = 0;
}

/* Closes one that can be spared and is over its share. Returns whether there was one. */
static bool shed(const struct steering *steering, struct setting *setting) {
  const struct ledger *ledger = &steering->ledger;
  /* Faults and switches are there to explain requests, for which faults matter more. */
  const enum part order[] = {PART_TOTAL,    PART_WAKERS,
                             PART_WAITS,    steering->has_seen_marks ? PART_SWITCHES : PART_FAULTS,
                             PART_SWITCHES, PART_FAULTS};
  /* Beside much dearer streams, a cheap one is not worth giving up. */
  double whole = larger(steering->budget, fixed_share(ledger, *setting) / 2);
  for (const enum part *role = order; role < order + sizeof order / sizeof *order; role++) {
    if (!can_be_spared(steering, *role) ||
        stream_share(ledger, *setting, *role) <= steering->shares[*role] * whole)
      continue;
    close_stream(steering, setting, *role);
    /* Switches that are far too dear by themselves need no second look. */
    if (stream_share(ledger, *setting, PART_SWITCHES) > 2 * steering->budget && ledger->on_cpus)
      close_stream(steering, setting, PART_SWITCHES);
    return true;
  }
  return false;
}

/* What the stacks of waits and their wakers would cost, by how often the program switches. Some
 * kernels give a wake-up's stack for both sides, and the recorder adds about half. */
static double foreseen_share(const struct ledger *ledger, struct setting setting) {
  double switches = habit_rate(ledger->raw_switches);
  struct usage usage = {.switches = switches,
                        .tasks = habit_rate(ledger->tasks),
                        .wait_stacks = setting.periods[PART_WAITS] ? 1.5 * switches : 0,
                        .waker_stacks = setting.periods[PART_WAKERS] ? 2 * switches : 0};
  struct bill bill = bill_for(&ledger->costs, ledger->on_cpus, setting, &usage);
  return bill.waits + bill.wakers;
}

static double budget_for(const struct steering *steering, double fixed) {
  return (fixed + AIM * steering->budget - room_of(steering)) / AIM / (1 - SAMPLE_FLOOR);
}

/* Beside marks they may take half of what the other streams leave, as samples explain requests too.
 * Probes are asked for by those who want requests above all. */
static double wait_weight(struct setting setting) {
  return setting.periods[PART_BEGINS] ? 1 : 2;
}

static struct setting with_waits_that_fit(const struct steering *steering, struct setting setting) {
  const struct ledger *ledger = &steering->ledger;
  double room = room_of(steering), left = room - least_sample_share(room, steering->budget) -
                                          fixed_share(ledger, without_waits(setting));
  for (enum part role = PART_WAITS; role <= PART_WAKERS; role++) {
    struct setting more = setting;
    more.periods[role] = 1;
    if (!steering->has_seen_marks || !setting.periods[PART_SWITCHES] ||
        steering->shares[role] == 0 ||
        (steering->budget > 0 && wait_weight(setting) * foreseen_share(ledger, more) > left))
      break;
    setting = more;
  }
  return setting;
}

static void add_need(struct habit *need, double budget, double cpu_ns) {
  *need = (struct habit){need->amount + budget * cpu_ns, need->base_ns + cpu_ns};
}

static void note_what_is_given_up(struct steering *steering, struct setting now, double cpu_ns) {
  const struct ledger *ledger = &steering->ledger;
  struct setting all = steering->pace == PACE_STEADY ? now : steering->in_bursts;
  bool lacks_waits = false;
  if (all.periods[PART_BEGINS] && steering->pace != PACE_STEADY)
    add_need(&steering->budget_for_probes,
             budget_for(steering, fixed_share(ledger, without_waits(all))), cpu_ns);
  all.periods[PART_SWITCHES] = 1;
  for (enum part role = PART_WAITS; role <= PART_WAKERS; role++) {
    all.periods[role] = steering->shares[role] > 0;
    lacks_waits |= all.periods[role] && !now.periods[role];
  }
  if (!lacks_waits || !steering->has_seen_marks || steering->budget <= 0) return;
  double fixed =
      fixed_share(ledger, without_waits(all)) + wait_weight(all) * foreseen_share(ledger, all);
  add_need(&steering->budget_for_waits, budget_for(steering, fixed), cpu_ns);
}

/* The total's counter stays closed, as its total could not become exact again. */
static struct setting restored(const struct steering *steering, struct setting setting) {
  if (steering->shares[PART_SWITCHES] > 0) setting.periods[PART_SWITCHES] = 1;
  if (steering->shares[PART_FAULTS] > 0 && steering->has_seen_marks &&
      !setting.periods[PART_FAULTS])
    setting.periods[PART_FAULTS] = best_fault_period(steering, FIRST_FAULT_PERIOD);
  return with_waits_that_fit(steering, setting);
}

static bool is_same(struct setting a, struct setting b) {
  return memcmp(&a, &b, sizeof a) == 0;
}

/* The credit at which closed streams are tried again: what it costs if they are as dear as before.
 */
static double trial_price(const struct steering *steering, struct setting setting) {
  const struct ledger *ledger = &steering->ledger;
  struct setting all = restored(steering, setting);
  if (is_same(all, setting)) return 0;
  return SAVINGS_NS * steering->budget + WINDOW_NS * fixed_share(ledger, all) +
         lingering_ns(ledger, all) - lingering_ns(ledger, setting);
}

void steering_foresee(struct steering *steering, double switch_rate, struct setting *setting) {
  struct ledger *ledger = &steering->ledger;
  ledger->raw_switches = (struct habit){switch_rate * WINDOW_NS, WINDOW_NS};
  ledger->fixed[PART_SWITCHES] =
      (struct habit){ledger->raw_switches.amount * ledger->costs.cpu_switch_ns, WINDOW_NS};
  if (habit_rate(ledger->fixed[PART_SWITCHES]) > steering->budget)
    close_stream(steering, setting, PART_SWITCHES);
}

/* ---- Bursts ---- */

double burst_sample_share(double fixed, double room) {
  return larger(smaller(fixed / 2, MOST_IN_BURST), room);
}

static double burst_share(const struct steering *steering) {
  double fixed = fixed_share(&steering->ledger, steering->in_bursts);
  return fixed + burst_sample_share(fixed, room_of(steering));
}

/* Hooks that take much of the room must go off between bursts, which are then longer and fewer. */
static double dear_lingering_ns(const struct steering *steering) {
  const struct ledger *ledger = &steering->ledger;
  double lingering = lingering_ns(ledger, steering->in_bursts);
  return lingering > 0.7 * room_of(steering) * LINGERING_NS * habit_rate(ledger->busy) ? lingering
                                                                                       : 0;
}

static double burst_spending_ns(const struct steering *steering) {
  double opening = steering->burst_open_ns * ledger_recorder_weight(&steering->ledger);
  return larger(larger(room_of(steering) * CYCLE_NS, CHANGE_PAYBACK * opening),
                LINGERING_PAYBACK * dear_lingering_ns(steering));
}

static void begin_burst(struct steering *steering, double spending_ns, struct setting *setting) {
  const struct ledger *ledger = &steering->ledger;
  struct setting *next = &steering->in_bursts;
  next->periods[PART_FAULTS] = best_fault_period(steering, next->periods[PART_FAULTS]);
  next->periods[PART_SAMPLES] =
      sample_period(steering, burst_sample_share(fixed_share(ledger, *next), room_of(steering)));
  *setting = *next;
  steering->pace = PACE_BURST;
  steering->burst_left_ns = spending_ns;
  steering->slow_down_at_ns = ledger->elapsed_ns + CYCLE_NS;
}

/* The first gap, too, needs samples beside it that stand for it. */
static void begin_bursts(struct steering *steering, struct setting open, struct setting *setting) {
  if (steering->ledger.on_cpus) close_stream(steering, &open, PART_TOTAL);
  steering->in_bursts = open;
  begin_burst(steering, room_of(steering) * CYCLE_NS / 2, setting);
}

/* A burst is paid for in advance, so that the budget holds whenever the program ends. */
static void decide_in_gap(struct steering *steering, struct setting *setting) {
  double spending = burst_spending_ns(steering);
  double price = spending * (1 + JITTER * (double)steering->chance / UINT32_MAX) +
                 larger(dear_lingering_ns(steering) - room_of(steering) * LINGERING_NS / 2, 0);
  if (steering->credit_ns < price) return;
  steering->chance = steering->chance * 1664525 + 1013904223;
  begin_burst(steering, spending, setting);
}

static void decide_in_burst(struct steering *steering, struct setting *setting) {
  enum { STEADY_MARGIN = 2 };
  const struct ledger *ledger = &steering->ledger;
  if (steering->undecided_ns >= WINDOW_NS && fits(steering, *setting, STEADY_MARGIN)) {
    steering->pace = PACE_STEADY;
    setting->periods[PART_SAMPLES] =
        sample_period(steering, room_of(steering) - fixed_share(ledger, *setting));
  } else if (steering->burst_left_ns <= room_of(steering) * CYCLE_NS / 10) {
    steering->pace = PACE_GAP;
    shed(steering, &steering->in_bursts);
    *setting = (struct setting){0};
  } else if (ledger->on_cpus && ledger->elapsed_ns > steering->slow_down_at_ns) {
    /* The program may have gone idle, and others would pay for the short period without end. */
    steering->slow_down_at_ns = INFINITY;
    setting->periods[PART_SAMPLES] = sample_period(steering, room_of(steering));
  }
}

/* ---- Sampling all the time ---- */

static void follow_rates(struct steering *steering, struct setting *setting) {
  const struct ledger *ledger = &steering->ledger;
  struct setting best = *setting;
  double room = room_of(steering), debt = larger(-steering->credit_ns, 0);
  double now = (double)setting->periods[PART_SAMPLES];
  double faults_now = (double)setting->periods[PART_FAULTS];
  best.periods[PART_FAULTS] = best_fault_period(steering, setting->periods[PART_FAULTS]);
  double faults = (double)best.periods[PART_FAULTS];
  double period =
      (double)sample_period(steering, larger(room - fixed_share(ledger, best) - debt / REPAYMENT_NS,
                                             least_sample_share(room, steering->budget)));
  if (period <= 1.1 * now && period >= 0.8 * now) period = now;
  best.periods[PART_SAMPLES] = (uint64_t)period;

  struct tare_costs prices = ledger_prices(ledger);
  double misspent = event_rate(ledger) * sample_price(&prices) * fabs(1 / period - 1 / now);
  if (faults > faults_now)
    misspent += fault_demand(ledger) * (1 / faults_now - 1 / faults);
  else if (faults < faults_now)
    misspent += steering->budget; /* evidence is being lost */
  steering->regret_ns = misspent > 0 ? steering->regret_ns + misspent * steering->undecided_ns : 0;
  if (steering->regret_ns <= CHANGE_PAYBACK * steering->change_ns) return;
  steering->regret_ns = 0;
  *setting = best;
}

/* What the streams may still overspend. An older debt does not make a spike any graver. */
static double leeway_ns(const struct steering *steering) {
  return tolerance_ns(steering) + larger(steering->credit_ns, -steering->overrun_ns);
}

static void decide_steadily(struct steering *steering, struct setting *setting) {
  struct setting tuned = *setting;
  tuned.periods[PART_FAULTS] = best_fault_period(steering, tuned.periods[PART_FAULTS]);
  double trial = trial_price(steering, *setting);
  if (leeway_ns(steering) < 0 && !fits(steering, tuned, 1)) {
    steering->overrun_ns = 0.75 * tolerance_ns(steering);
    if (!shed(steering, setting)) begin_bursts(steering, tuned, setting);
  } else if (trial > 0 && steering->credit_ns >= trial) {
    *setting = restored(steering, *setting);
    steering->credit_ns = trial - SAVINGS_NS * steering->budget;
  } else {
    follow_rates(steering, setting);
  }
}

/* The CPU time after which the next decision will be due, at the present rates. */
static double until_due_ns(const struct steering *steering, struct setting setting) {
  if (steering->pace == PACE_BURST) {
    double share = burst_share(steering);
    return larger(steering->burst_left_ns, 0) * (1 + share) / share;
  }
  if (steering->pace == PACE_GAP || steering->budget <= 0) return INFINITY;
  if (steering->is_fresh) return 1.25 * WINDOW_NS;
  double excess = fixed_share(&steering->ledger, setting) -
                  most_fixed_share(room_of(steering), steering->budget);
  if (excess <= 0) return INFINITY;
  return larger(leeway_ns(steering) / excess, 1.25 * WINDOW_NS);
}

double steering_wait_ns(const struct steering *steering, struct setting setting) {
  return until_due_ns(steering, setting) / larger(habit_rate(steering->ledger.busy), 1e-3);
}

void steering_take(struct steering *steering, struct setting setting, const struct usage *span) {
  struct charge charge =
      ledger_add(&steering->ledger, setting, span, steering->is_fresh && span->cpu_ns > 0);
  steering->is_fresh &= span->cpu_ns == 0;
  note_what_is_given_up(steering, setting, span->cpu_ns);
  /* Other programs may be hitting the probes while this one is idle. */
  steering->undecided_ns += larger(span->cpu_ns, span->probe_ns);
  steering->burst_left_ns -=
      charge.avoidable_ns - span->change_ns * ledger_recorder_weight(&steering->ledger);
  /* While steady, the margin below the budget is what pays for spikes and trials. */
  bool is_steady = steering->pace == PACE_STEADY;
  double earning = room_of(steering);
  if (is_steady)
    earning = larger(earning + (1 - AIM) * steering->budget,
                     (LEAST_ROOM + NOT_WORTH_GAPS) * steering->budget);
  double allowed_ns = most_fixed_share(room_of(steering), steering->budget) * charge.base_ns;
  steering->overrun_ns =
      is_steady ? smaller(larger(steering->overrun_ns + charge.fixed_ns - allowed_ns, 0),
                          2 * tolerance_ns(steering))
                : 0;
  steering->credit_ns += earning * charge.base_ns - charge.avoidable_ns;
  if (is_steady)
    steering->credit_ns = smaller(
        steering->credit_ns, larger(SAVINGS_NS * steering->budget, trial_price(steering, setting)));
}

/* Requests cannot be explained without these streams. Returns whether that is a change to be made
 * before any other. */
static bool open_for_requests(struct steering *steering, struct setting *setting) {
  bool is_steady = steering->pace == PACE_STEADY;
  struct setting *next = is_steady ? setting : &steering->in_bursts;
  bool lacks_faults = steering->shares[PART_FAULTS] > 0 && !next->periods[PART_FAULTS];
  steering->has_seen_marks = true;
  if (!next->periods[PART_USER_STATE]) next->periods[PART_USER_STATE] = steering->user_state_period;
  steering->ledger.has_user_state = steering->user_state_period;
  if (lacks_faults) next->periods[PART_FAULTS] = FIRST_FAULT_PERIOD;
  if (is_steady) *next = with_waits_that_fit(steering, *next);
  return is_steady && lacks_faults;
}

bool steering_decide(struct steering *steering, struct setting *setting) {
  struct setting before = *setting;
  enum pace pace = steering->pace;
  if (!steering->has_seen_marks && steering->ledger.marks > 0 &&
      open_for_requests(steering, setting))
    return true;
  if (steering->budget <= 0 || (pace == PACE_STEADY && steering->undecided_ns < WINDOW_NS))
    return !is_same(before, *setting);
  if (pace == PACE_STEADY) decide_steadily(steering, setting);
  if (pace == PACE_BURST) decide_in_burst(steering, setting);
  if (pace == PACE_GAP) decide_in_gap(steering, setting);
  if (pace != PACE_BURST || steering->pace != PACE_BURST) steering->undecided_ns = 0;
  uint64_t *periods = setting->periods;
  if (periods[PART_USER_STATE] && periods[PART_SAMPLES] != before.periods[PART_SAMPLES])
    periods[PART_USER_STATE] = user_state_period(
        (double)periods[PART_SAMPLES] / event_rate(&steering->ledger), steering->max_rate);
  return !is_same(before, *setting);
}

void steering_changed(struct steering *steering, struct setting before, struct setting now,
                      double change_ns) {
  /* Other streams are judged anew, as the spans before may hold the program's start. */
  steering->is_fresh |= !settings_have_same_streams(before, now);
  if (before.periods[PART_SAMPLES] && now.periods[PART_SAMPLES])
    steering->change_ns = change_ns;
  else if (now.periods[PART_SAMPLES])
    steering->burst_open_ns = change_ns;
  else if (before.periods[PART_SAMPLES])
    steering->burst_open_ns += change_ns;
  else
    steering->pace = PACE_GAP, steering->credit_ns = 0;
}

void steering_account(const struct steering *steering, struct tare_sample_totals *totals) {
  const struct ledger *ledger = &steering->ledger;
  totals->sample_cost = (uint64_t)ledger->sample_ns;
  totals->fault_cost = (uint64_t)ledger->fault_ns;
  totals->switch_cost = (uint64_t)ledger->switch_ns;
  totals->task_cost = (uint64_t)ledger->task_ns;
  totals->mark_cost = (uint64_t)ledger->mark_ns;
  totals->recorder_cost = (uint64_t)ledger->recorder_ns;
  totals->spent = ledger->costs.size ? ledger_spent(ledger) : NAN;
  totals->least_budget = 0;
  /* An excess of up to 2% is within the calibration's own error. */
  if (steering->budget <= 0 || totals->spent <= 1.02 * steering->budget) return;
  /* A short run ends before its first burst is paid off. */
  double least = ledger_unavoidable(ledger) / (1 - LEAST_ROOM);
  totals->least_budget = least > steering->budget ? least : totals->spent;
}
