// Batched samples in the kernel do not say what entered it, and those of an NMI have no tag.
#pragma once

#include "profile/names/profile.h"

namespace tare::cli::profile {

// Gives such samples the tag and the `user_place` of their neighbours in the thread, where those
// leave little doubt. The records of the user's state are neighbours too.
void complete_kernel_samples(Profile &profile);

}  // namespace tare::cli::profile
