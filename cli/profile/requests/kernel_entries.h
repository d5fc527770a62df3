// A batched sample in the kernel does not say which user code entered the kernel, and one taken by
// an NMI has no request tag. This copies the tag and the `user_place` from the thread's
// neighbouring samples, where those leave little doubt. Records of the user's state count as
// neighbours.
#pragma once

#include "profile/names/profile.h"

namespace tare::cli::profile {

// Gives such samples the tag and the `user_place` of their neighbours in the thread, where those
// leave little doubt. The records of the user's state are neighbours too.
void complete_kernel_samples(Profile &profile);

}  // namespace tare::cli::profile
