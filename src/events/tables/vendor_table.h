/* The vendors' event lists, which tools/make_event_tables.py has written into lists/. */
#ifndef TARE_EVENTS_VENDOR_TABLE_H
#define TARE_EVENTS_VENDOR_TABLE_H

#include "events/names.h"
#include "kernel/cpu.h"

enum { VENDOR_NAME_SIZE = 160 };

enum list_trait {
  LIST_HAS_LONG_UMASK = 1, /* of 16 bits */
  LIST_CORRECTS_LIBPFM = 2 /* libpfm4's table for the core is a copy of it */
};

/* The events of one type of core. A CPU's first list has its uncore's too. There are no pointers,
 * which would have to be relocated at start-up. */
struct vendor_list {
  char name[20], aliases[28], title[28], version[8];
  char core_type[16]; /* on a hybrid CPU, its PMU */
  char libpfm[20];    /* the core PMU that libpfm4 detects there, if it is new enough */
  uint8_t plain_file, packed_file, traits;
};

/* Some of the models that a list is for. */
struct vendor_match {
  char vendor[CPU_VENDOR_SIZE];
  uint16_t family, first_model, last_model;
  uint8_t first_stepping, last_stepping, list;
};

/* The slices last as long as the names, and are empty where the list says nothing. */
struct vendor_event {
  const struct vendor_list *list;
  struct slice heading, suffix; /* of its name, which the first dot parts */
  struct slice code, counters, errata;
  struct slice pmu;         /* empty for the core's */
  struct slice identifiers; /* one of these must begin the PMU's "identifier" file */
  struct slice scale;       /* a number and a unit */
  bool miscounts;           /* its vendor says not to use it */
};

struct vendor_visitor {
  void (*visit)(void *context, const struct vendor_event *event);
  bool (*wants)(void *context, struct slice beginning); /* may spare work, as in listing.h */
  void *context;
};

/* The oldest CPUs come first. NULL past the end. */
const struct vendor_match *vendor_match_at(size_t index);
const struct vendor_list *vendor_list_of(const struct vendor_match *match);

/* For the PMUs of Arm servers that belong to the chip, and not to its cores. */
const struct vendor_list *vendor_list_of_chips(void);

/* Takes any case, and a colon or an underscore for a dot. */
bool vendor_table_find(struct names *names, const struct vendor_list *list, struct slice name,
                       struct vendor_event *event);

/* The newest list that has the name, or NULL. */
const struct vendor_list *vendor_table_owner(struct names *names, struct slice name);

void vendor_table_visit(struct names *names, const struct vendor_list *list,
                        const struct vendor_visitor *visitor);

void vendor_event_name(const struct vendor_event *event, char name[VENDOR_NAME_SIZE]);

/* The lower bytes of the unit mask and of the event number. */
uint16_t vendor_event_x86_code(const struct vendor_event *event);

/* As they would stand between a PMU's slashes. */
struct slice vendor_event_terms(const struct vendor_event *event, char terms[VENDOR_NAME_SIZE]);

#endif
