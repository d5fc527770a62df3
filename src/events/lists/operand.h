/* An encoding as the public API shows it. */
#ifndef TARE_EVENTS_OPERAND_H
#define TARE_EVENTS_OPERAND_H

#include <tare/events.h>

#include "events/event.h"

/* Its strings last as long as `names`. */
struct tare_operand operand_of(struct names *names, const struct encoding *encoding);

#endif
