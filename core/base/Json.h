#pragma once

#include <nlohmann/json.hpp>

namespace fxlens {

using Json = nlohmann::ordered_json;

/// One line of JSON. Bytes from a file that are not UTF-8 become U+FFFD instead of an exception.
inline std::string jsonLine(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace fxlens
