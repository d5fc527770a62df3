// Which hypervisor a firmware's names point to.
#include <gtest/gtest.h>

#include <cstdio>
#include <string>

extern "C" {
#include "kernel/firmware.h"
}

namespace support {
namespace {

std::string hypervisor_of(const char *maker, const char *product, bool can_run_guests = false) {
  firmware names{};
  snprintf(names.maker, sizeof names.maker, "%s\n", maker);
  snprintf(names.product, sizeof names.product, "%s\n", product);
  names.can_run_guests = can_run_guests;
  return firmware_hypervisor(&names);
}

TEST(Firmware, NamesTheHypervisorOfACloudsGuest) {
  EXPECT_EQ(hypervisor_of("Amazon EC2", "c7g.large"), "Amazon Nitro");
  EXPECT_EQ(hypervisor_of("Google", "Google Compute Engine"), "Google Compute Engine");
  EXPECT_EQ(hypervisor_of("Microsoft Corporation", "Virtual Machine"), "Hyper-V");
  EXPECT_EQ(hypervisor_of("Alibaba Cloud", "Alibaba Cloud ECS"), "Alibaba Cloud");
  EXPECT_EQ(hypervisor_of("OpenStack Foundation", "OpenStack Nova"), "OpenStack");
  EXPECT_EQ(hypervisor_of("Hetzner", "vServer"), "KVM");
  EXPECT_EQ(hypervisor_of("QEMU", "KVM Virtual Machine"), "QEMU");
  EXPECT_EQ(hypervisor_of("VMware, Inc.", "VMware20,1"), "VMware");
  EXPECT_EQ(hypervisor_of("Somebody", "Virtual Platform"), "unknown");
}

TEST(Firmware, ARealMachineIsNoGuest) {
  EXPECT_EQ(hypervisor_of("Amazon EC2", "c7g.metal"), "");
  EXPECT_EQ(hypervisor_of("Amazon EC2", "c8g.metal-24xl"), "");
  EXPECT_EQ(hypervisor_of("Google", "Google Compute Engine", true), "");
  EXPECT_EQ(hypervisor_of("Alibaba Cloud", "Alibaba Cloud ECS", true), "");
  EXPECT_EQ(hypervisor_of("Microsoft Corporation", "Surface Pro 9"), "");
  EXPECT_EQ(hypervisor_of("Google", "Lazor"), "");
  EXPECT_EQ(hypervisor_of("", ""), "");
}

TEST(Firmware, AGuestThatCanRunGuestsIsStillOne) {
  EXPECT_EQ(hypervisor_of("QEMU", "QEMU Virtual Machine", true), "QEMU");
  EXPECT_EQ(hypervisor_of("Amazon EC2", "c8g.large", true), "Amazon Nitro");
}

TEST(Firmware, AGuestWithoutDmiIsFound) {
  const firmware by_device_tree{"", "", "linux,dummy-virt", "", false};
  const firmware by_xen{"", "", "", "xen\n", false};
  EXPECT_STREQ(firmware_hypervisor(&by_device_tree), "QEMU");
  EXPECT_STREQ(firmware_hypervisor(&by_xen), "Xen");
}

}  // namespace
}  // namespace support
