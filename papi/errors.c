#include "errors.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <tare/tare.h>

static const char *const messages[] = {
    [-PAPI_OK] = "No error",
    [-PAPI_EINVAL] = "Invalid argument",
    [-PAPI_ENOMEM] = "Out of memory",
    [-PAPI_ESYS] = "A system call failed",
    [-PAPI_ECMP] = "The component cannot do this",
    [-PAPI_ECLOST] = "The events were not counted for the whole time",
    [-PAPI_EBUG] = "A fault in the library",
    [-PAPI_ENOEVNT] = "No such event can be counted here",
    [-PAPI_ECNFLCT] = "The event cannot be counted together with the others",
    [-PAPI_ENOTRUN] = "The event set is not running",
    [-PAPI_EISRUN] = "An event set is running",
    [-PAPI_ENOEVST] = "No such event set",
    [-PAPI_ENOTPRESET] = "No such preset",
    [-PAPI_ENOCNTR] = "This machine has no hardware counters",
    [-PAPI_EMISC] = "An unknown error",
    [-PAPI_EPERM] = "Permission denied",
    [-PAPI_ENOINIT] = "The library is not in the right state of initialization",
    [-PAPI_ENOCMP] = "No such component, or none is assigned",
    [-PAPI_ENOSUPP] = "Not supported",
    [-PAPI_ENOIMPL] = "Not implemented",
    [-PAPI_EBUF] = "The buffer is too small",
    [-PAPI_EINVAL_DOM] = "That domain cannot be counted",
    [-PAPI_EATTR] = "The event's attributes are wrong or missing",
    [-PAPI_ECOUNT] = "The list is longer than a set or a name can hold",
    [-PAPI_ECOMBO] = "These features cannot be combined",
    [-PAPI_ECMP_DISABLED] = "The event's component is disabled",
    [-PAPI_EDELAY_INIT] = "The component starts at its first use",
    [-PAPI_EMULPASS] = "The event needs more than one pass",
    [-PAPI_PARTIAL] = "Part of the component is disabled",
};

static _Thread_local struct {
  int code;
  const char *cause;
} last;

static int print_by_level(int code) {
  int level = debug_option.level;
  if (level != PAPI_QUIET) PAPI_perror("PAPI error");
  if (level == PAPI_VERB_ESTOP) exit(-code);
  return code;
}

PAPI_debug_option_t debug_option = {PAPI_QUIET, print_by_level};

int refuse(int code, const char *cause) {
  last.code = code;
  last.cause = cause;
  PAPI_debug_handler_t handler = debug_option.handler;
  if (handler) handler(code);
  return code;
}

static int code_for(int error) {
  switch (-error) {
    case ENOMEM:
      return PAPI_ENOMEM;
    case EACCES:
    case EPERM:
      return PAPI_EPERM;
    case ENOSPC:
      return PAPI_ECNFLCT;
    case ECHILD:
      return PAPI_ECLOST;
    case EALREADY:
      return PAPI_EISRUN;
    case EINVAL:
    case ESRCH:
      return PAPI_EINVAL;
    case E2BIG:
      return PAPI_ECOUNT;
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
      return PAPI_ENOEVNT;
    default:
      errno = -error;
      return PAPI_ESYS;
  }
}

int refuse_as_tare(int error) {
  return refuse(code_for(error), tare_last_error());
}

bool is_shortage(int error) {
  return error == -ENOMEM || error == -EMFILE || error == -ENFILE || error == -EINTR;
}

int check_shortage(int error) {
  if (!is_shortage(error)) return PAPI_OK;
  return refuse(code_for(error), "memory or descriptors ran short. A later call may succeed.");
}

int refuse_null(void) {
  return refuse(PAPI_EINVAL, "a pointer is null.");
}

char *PAPI_strerror(int code) {
  int count = sizeof messages / sizeof *messages;
  return code <= 0 && code > -count ? (char *)messages[-code] : NULL;
}

void PAPI_perror(const char *prefix) {
  const char *message = PAPI_strerror(last.code);
  if (!prefix) prefix = "";
  fprintf(stderr, "%s%s%s%s%s\n", prefix, *prefix ? ": " : "", message, last.cause ? ": " : "",
          last.cause ? last.cause : "");
}

int PAPI_set_debug(int level) {
  if (level < PAPI_QUIET || level > PAPI_VERB_ESTOP)
    return refuse(PAPI_EINVAL, "use PAPI_QUIET, PAPI_VERB_ECONT or PAPI_VERB_ESTOP.");
  debug_option.level = level;
  return PAPI_OK;
}
