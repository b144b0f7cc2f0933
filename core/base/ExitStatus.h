#pragma once

/// The exit statuses of both programs.
namespace fxlens::exit_status {

constexpr int kDone = 0;
constexpr int kCheckFailed = 1;
constexpr int kBadInput = 2;
constexpr int kNoGpu = 3;
constexpr int kInconclusive = 4;

}  // namespace fxlens::exit_status
