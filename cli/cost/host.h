// What a reader needs to know of the machine to judge its figures. Nothing here names the host.
#pragma once

#include <optional>
#include <string>

namespace tare::cli::cost {

inline constexpr const char *published_source = "Liu and Weaver, 2017";

// Liu and Weaver's median cycles for a two-event PAPI_read.
struct PublishedCost {
  const char *cpu;
  int syscall_cycles;
  int user_cycles;
};

// A fact that the machine does not give is empty.
struct Host {
  std::string cpu, cpu_id, architecture, kernel, governor, hypervisor;
  std::optional<bool> kpti;
  std::optional<PublishedCost> published;
  int pinned_cpu;
};

// Also keeps this process and its children on the CPU where it is, so that all rows share a core.
Host pin_and_describe_host();

}  // namespace tare::cli::cost
