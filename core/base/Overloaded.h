#pragma once

namespace fxlens {

/// Makes one visitor for std::visit out of several lambdas.
template <class... Cases>
struct Overloaded : Cases... {
    using Cases::operator()...;
};

}  // namespace fxlens
