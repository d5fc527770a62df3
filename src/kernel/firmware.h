/* Tells a guest by how its firmware names the machine, for CPUs that have no flag for it. */
#ifndef TARE_KERNEL_FIRMWARE_H
#define TARE_KERNEL_FIRMWARE_H

#include <stdbool.h>

enum { FIRMWARE_TEXT_SIZE = 128 };

struct firmware {
  char maker[FIRMWARE_TEXT_SIZE];   /* DMI's */
  char product[FIRMWARE_TEXT_SIZE]; /* DMI's */
  char board[FIRMWARE_TEXT_SIZE];   /* the device tree's */
  char xen[FIRMWARE_TEXT_SIZE];     /* "xen" in any of Xen's domains */
  bool can_run_guests;
};

void firmware_read(struct firmware *firmware);

/* The hypervisor's name, "unknown" if it has none, or "" on a real machine. */
const char *firmware_hypervisor(const struct firmware *firmware);

#endif
