#include "sampling/waits.h"

#include <stdio.h>

#include "kernel/syscalls.h"
#include "sampling/layout.h"
#include "support/grow.h"

#define NAME_LIFE_NS UINT64_C(100000000)

/* ---- Giving a wait ---- */

static const char *name_of(struct waits *waits, pid_t tid, uint64_t now) {
  struct thread_name *name = &waits->names[(unsigned)tid % THREAD_NAMES_KEPT];
  if (tid <= 0) return "";
  if (name->tid == tid && now < name->read_at + NAME_LIFE_NS) return name->text;
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/comm", tid);
  ssize_t length = sys_read_file(path, name->text, sizeof name->text);
  name->text[length > 0 ? length - 1 : 0] = '\0';
  name->tid = tid, name->read_at = now;
  return name->text;
}

static void put_stack(struct sink *sink, struct held_sample *held, uint64_t time) {
  if (!held) return;
  held->sample.record.time = time;
  sink_put_sample(sink, &held->sample);
}

static void give(struct waits *waits, struct ended_wait *ended) {
  struct tare_wait *wait = &ended->wait;
  uint64_t time = wait->record.time;
  wait->other_name =
      ended->off_cpu.by_interrupt ? "[interrupt]" : name_of(waits, wait->other_tid, time);
  sink_put(waits->sink, &wait->record);
  put_stack(waits->sink, ended->off_cpu.stack, time);
  put_stack(waits->sink, ended->off_cpu.waker_stack, time);
}

/* ---- The kernel's records ---- */

static void *copy_to(uint64_t **room, const void *from, size_t bytes) {
  void *copy = from ? memcpy(*room, from, bytes) : NULL;
  *room += bytes / sizeof **room;
  return copy;
}

static struct held_sample *hold(const struct tare_sample *sample) {
  size_t chain = sample->chain_length * sizeof(uint64_t), stack = sample->stack_size;
  size_t registers = (size_t)__builtin_popcountll(GENERAL_REGISTERS) * sizeof(uint64_t);
  struct held_sample *held = malloc(sizeof *held + chain + registers + stack);
  if (!held) return NULL;
  uint64_t *room = held->words;
  held->sample = *sample;
  held->sample.bytes = NULL, held->sample.byte_count = 0;
  held->sample.chain = copy_to(&room, sample->chain, chain);
  held->sample.user_registers = copy_to(&room, sample->user_registers, registers);
  held->sample.stack = copy_to(&room, sample->stack, stack);
  return held;
}

/* NULL for a thread that is known to be between requests. */
static struct thread_state *of_interest(struct waits *waits, const struct tare_record *record) {
  if (!waits->has_probes) return thread_states_get(&waits->threads, record->pid, record->tid);
  struct thread_state *thread = thread_states_find(&waits->threads, record->tid);
  return thread && thread->pairing.state == REQUEST_OPEN ? thread : NULL;
}

void waits_take_stack(struct waits *waits, const struct tare_sample *sample) {
  struct thread_state *thread = of_interest(waits, &sample->record);
  if (!thread) return;
  free(thread->off_cpu.stack);
  thread->off_cpu.stack = hold(sample);
}

static void keep_to_kernel(struct tare_sample *sample) {
  sample->record.pid = sample->record.tid = 0;
  sample->chain_length = sample->kernel_depth;
  sample->user_registers = sample->stack = NULL, sample->stack_size = 0;
}

/* Several events can report one wake-up. The first that has a call chain is kept. */
void waits_take_waker(struct waits *waits, const struct tare_sample *sample,
                      struct wake_up wake_up) {
  struct thread_state *thread = thread_states_find(&waits->threads, wake_up.woken);
  struct off_cpu *off_cpu = thread ? &thread->off_cpu : NULL;
  if (!off_cpu || !off_cpu->since || off_cpu->is_preempted || off_cpu->waker_stack) return;
  struct tare_sample shown = *sample;
  off_cpu->by_interrupt = wake_up.by_interrupt;
  if (!wake_up.by_interrupt)
    off_cpu->waker_pid = shown.record.pid, off_cpu->waker_tid = shown.record.tid;
  if (wake_up.by_interrupt || !wake_up.by_program) keep_to_kernel(&shown);
  shown.tag = (uint64_t)wake_up.woken;
  if (shown.chain_length) off_cpu->waker_stack = hold(&shown);
}

static void end_wait(struct waits *waits, struct off_cpu *off_cpu, const struct tare_record *in) {
  struct ended_wait ended = {{RECORD_OF(ended.wait, TARE_RECORD_WAIT), off_cpu->since,
                              off_cpu->waker_pid, off_cpu->waker_tid, ""},
                             *off_cpu};
  struct tare_record *record = &ended.wait.record;
  record->pid = in->pid, record->tid = in->tid, record->time = in->time;
  record->cpu = off_cpu->cpu;
  if (off_cpu->is_preempted) {
    struct cpu_run taker =
        cpu_history_longest(&waits->cpu_history, off_cpu->cpu, off_cpu->since, in->time);
    ended.wait.other_pid = taker.pid, ended.wait.other_tid = taker.tid;
    ended.off_cpu.stack = NULL;
    record->flags = TARE_PREEMPTED;
  }
  if (waits->has_probes) {
    give(waits, &ended);
  } else if (GROW(waits->held, waits->held_capacity, waits->held_count + 1)) {
    waits->held[waits->held_count++] = ended;
    if (!off_cpu->is_preempted) *off_cpu = (struct off_cpu){0};
  }
}

void waits_take_switch(struct waits *waits, const struct tare_record *record) {
  struct thread_state *thread = record->tid > 0 ? of_interest(waits, record) : NULL;
  if (!thread) return;
  struct off_cpu *off_cpu = &thread->off_cpu;
  if (record->type == TARE_RECORD_SWITCH_OUT) {
    off_cpu->since = record->time, off_cpu->cpu = record->cpu;
    off_cpu->is_preempted = record->flags & TARE_PREEMPTED;
    return;
  }
  if (off_cpu->since && record->time >= off_cpu->since + LEAST_WAIT_NS)
    end_wait(waits, off_cpu, record);
  off_cpu_clear(off_cpu);
}

static void give_held_of(struct waits *waits, pid_t pid) {
  size_t kept = 0;
  for (size_t i = 0; i < waits->held_count; i++) {
    struct ended_wait *ended = &waits->held[i];
    if (pid && ended->wait.record.pid != pid && ended->wait.other_pid != pid) {
      waits->held[kept++] = *ended;
      continue;
    }
    give(waits, ended);
    off_cpu_clear(&ended->off_cpu);
  }
  waits->held_count = kept;
}

/* A waker's stack is given when the woken thread runs, and would be named by the new program. */
static void forget_program(struct thread_state *thread, void *pid) {
  struct held_sample *waker = thread->off_cpu.waker_stack;
  if (waker && waker->sample.record.pid == *(pid_t *)pid) keep_to_kernel(&waker->sample);
}

void waits_take_departure(struct waits *waits, const struct tare_record *record) {
  if (record->pid == record->tid) give_held_of(waits, record->pid);
  if (record->type == TARE_RECORD_EXEC)
    thread_states_each(&waits->threads, forget_program, &(pid_t){record->pid});
  if (record->type == TARE_RECORD_EXIT) thread_states_remove(&waits->threads, record->tid);
}

void waits_settle(struct waits *waits, uint64_t until) {
  struct request_log *requests = &waits->sink->long_requests;
  if (waits->held_count) request_log_sort(requests);
  for (struct ended_wait *ended = waits->held; waits->held_count; ended++, waits->held_count--) {
    const struct tare_wait *wait = &ended->wait;
    if (request_log_has(requests,
                        (struct logged_request){wait->record.tid, wait->since, wait->record.time}))
      give(waits, ended);
    off_cpu_clear(&ended->off_cpu);
  }
  request_log_forget(requests, until);
}

static void forget_off_cpu(struct thread_state *thread, void *unused) {
  (void)unused;
  off_cpu_clear(&thread->off_cpu);
}

void waits_break(struct waits *waits) {
  thread_states_each(&waits->threads, forget_off_cpu, NULL);
  cpu_history_clear(&waits->cpu_history);
}

void waits_clear(struct waits *waits) {
  give_held_of(waits, 0);
  thread_states_clear(&waits->threads);
  cpu_history_clear(&waits->cpu_history);
  free(waits->held);
  *waits = (struct waits){.sink = waits->sink, .has_probes = waits->has_probes};
}
