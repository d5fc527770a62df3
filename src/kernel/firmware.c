#include "kernel/firmware.h"

#include <string.h>

#include "kernel/syscalls.h"
#include "support/slice.h"

/* The first that is found counts, so a cloud comes before the hypervisor that it is built on. */
static const struct hypervisor_sign {
  const char *text, *hypervisor;
  bool is_on_metal_too; /* this cloud's real machines bear the same name */
} signs[] = {{"Amazon EC2", "Amazon Nitro", false},
             {"Google Compute", "Google Compute Engine", true},
             {"Alibaba Cloud", "Alibaba Cloud", true},
             {"Tencent Cloud", "Tencent Cloud", true},
             {"OpenStack", "OpenStack", true},
             {"Scaleway", "Scaleway", true},
             {"vServer", "KVM", true}, /* Hetzner's */
             {"Droplet", "DigitalOcean", false},
             {"VMware", "VMware", false},
             {"VirtualBox", "VirtualBox", false},
             {"Parallels", "Parallels", false},
             {"Apple Virtualization", "Apple Virtualization", false},
             {"Cloud Hypervisor", "Cloud Hypervisor", false},
             {"BHYVE", "bhyve", false},
             {"QEMU", "QEMU", false},
             {"KVM", "KVM", false},
             {"dummy-virt", "QEMU", false}};

static void read_text(const char *path, char text[FIRMWARE_TEXT_SIZE]) {
  if (sys_read_file(path, text, FIRMWARE_TEXT_SIZE) < 0) *text = '\0';
}

void firmware_read(struct firmware *firmware) {
  char device[FIRMWARE_TEXT_SIZE];
  read_text("/sys/class/dmi/id/sys_vendor", firmware->maker);
  read_text("/sys/class/dmi/id/product_name", firmware->product);
  read_text("/sys/firmware/devicetree/base/compatible", firmware->board);
  read_text("/sys/hypervisor/type", firmware->xen);
  /* KVM starts only in a kernel that was given the hypervisor's own privilege. */
  read_text("/sys/class/misc/kvm/dev", device);
  firmware->can_run_guests = *device;
}

static bool mentions(const struct firmware *firmware, const char *text) {
  return strstr(firmware->maker, text) || strstr(firmware->product, text) ||
         strstr(firmware->board, text);
}

const char *firmware_hypervisor(const struct firmware *firmware) {
  if (strstr(firmware->xen, "xen")) return "Xen";
  /* Amazon's product is the type of instance, such as c7g.metal or c8g.metal-24xl. */
  if (strstr(firmware->product, ".metal")) return "";
  for (const struct hypervisor_sign *sign = signs; sign < signs + COUNT_OF(signs); sign++)
    if (mentions(firmware, sign->text))
      return sign->is_on_metal_too && firmware->can_run_guests ? "" : sign->hypervisor;
  if (!mentions(firmware, "Virtual")) return "";
  return mentions(firmware, "Microsoft") ? "Hyper-V" : "unknown";
}
