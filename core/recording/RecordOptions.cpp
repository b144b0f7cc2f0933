#include "core/recording/RecordOptions.h"

#include "core/base/Json.h"

namespace fxlens {

std::string jsonOf(const RecordOptions& options) {
    return jsonLine({{"use_caches", options.useCaches},
                     {"check", options.check},
                     {"check_tracing", options.checkTracing},
                     {"reproducer_data", options.reproducerData},
                     {"profile", options.profile},
                     {"skip", options.skip}});
}

}  // namespace fxlens
