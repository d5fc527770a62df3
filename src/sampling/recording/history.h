/* What the writer remembers of earlier chunks: names, mappings, periods and notes.
 *
 * Each chunk can be read alone, so that `--keep` can drop the older ones. For that, a chunk
 * restates a thread or a process just before its first record there.
 *
 * A drain's records need not be in order of time. So a record takes effect here only once no
 * earlier one can arrive. A new chunk repeats the records that are still waiting. */
#ifndef TARE_SAMPLING_RECORDING_HISTORY_H
#define TARE_SAMPLING_RECORDING_HISTORY_H

#include "sampling/recording/kept_record.h"
#include "sampling/recording/thread_table.h"

enum { MOST_RESTATED_NOTES = 64 };

/* `entry` is ENTRY_RESTATED or ENTRY_REPEATED. `known_in` is the latest chunk that told the same.
 */
typedef void restater(uint32_t entry, uint32_t known_in, const struct tare_record *record,
                      void *context);

/* Zero it, and set the first two. */
struct history {
  restater *restate;
  void *context;
  uint32_t chunk;
  uint64_t drains, arrivals;
  uint64_t settled_time; /* all records up to it have taken effect */
  size_t bytes, waiting_bytes;
  struct kept_record **waiting, *periods, *notes[MOST_RESTATED_NOTES];
  size_t waiting_count, waiting_capacity, note_count;
  struct thread_table threads;
};

/* Forgets the threads that have ended, and restates what belongs to no thread. */
void history_start_chunk(struct history *history, uint32_t chunk);

/* Call it before a record is written. It restates what the record needs. These two are false if
 * memory ran out. */
bool history_add(struct history *history, const union any_record *record);

/* All that history_add() does for a mark. */
void history_need_name(struct history *history, int32_t pid, int32_t tid);

/* No record before `settled_time` can arrive any more. */
bool history_end_drain(struct history *history, uint64_t settled_time);

void history_free(struct history *history);

#endif
