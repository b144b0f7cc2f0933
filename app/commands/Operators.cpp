#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "app/commands/Subcommand.h"
#include "core/ops/Registry.h"
#include "core/ops/meta/Derive.h"

namespace fxlens {
namespace {

void listOperators(const Options& /*options*/) {
    const auto core = operatorNames("core");
    const auto all = operatorNames();
    for (const std::string_view name : all)
        if (canDerive(name)) std::cout << name << '\n';
    std::cerr << fmt::format(
        "Metadata is derived for {} of {} overloads, and for {} of the {} in Core ATen.\n",
        std::ranges::count_if(all, canDerive), all.size(), std::ranges::count_if(core, canDerive),
        core.size());
}

}  // namespace

Subcommand operatorsCommand() {
    return {"operators", "List the operators whose metadata fxlens derives", {}, listOperators};
}

}  // namespace fxlens
