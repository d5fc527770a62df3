#include "mark_loops.h"

#include <tare/sample.h>

static inline void serve(uint64_t id) {
  __asm__ volatile("" : : "r"(id) : "memory");
}

void loop_of_plain_requests(uint64_t count) {
  for (uint64_t id = 0; id < count; id++) serve(id);
}

void loop_of_marked_requests(uint64_t count) {
  for (uint64_t id = 0; id < count; id++) {
    tare_request_begin(id);
    serve(id);
    tare_request_end();
  }
}

void loop_of_requests_with_kinds(uint64_t count) {
  for (uint64_t id = 0; id < count; id++) {
    tare_request_begin(id);
    tare_request_kind("GET");
    serve(id);
    tare_request_end();
  }
}

#ifdef HAS_FIXED_REGISTER
void loop_of_tagged_requests(uint64_t count) {
  for (uint64_t id = 0; id < count; id++) {
    uint64_t outer = tare_tag_begin(id);
    serve(id);
    tare_tag_end(outer);
  }
}

void serve_tagged_request(uint64_t id, uint64_t instructions) {
  tare_request_begin(id);
  uint64_t outer = tare_tag_begin(id);
  loop_of_plain_requests(instructions / 3);
  tare_tag_end(outer);
  tare_request_end();
}
#endif
