#pragma once

#include <nlohmann/json_fwd.hpp>
#include <unordered_map>

#include "core/ir/Edit.h"
#include "core/ir/MemoryBudget.h"
#include "core/rewrite/pattern/Pattern.h"

/// The parts of records. All of these throw std::invalid_argument, or an exception of the JSON
/// library, for what does not have the documented form.
namespace fxlens::records {

using Record = nlohmann::json;

/// Refuses nesting that later recursion could not bear. Throws InputError past the memory budget.
Record parseRecord(std::string_view line, const MemoryBudget& memory);

/// Null if the key is absent or `null`.
const Record* optionalAt(const Record& object, const char* key);
/// Empty if the key is absent or `null`.
std::string stringAt(const Record& object, const char* key);
bool flagAt(const Record& object, const char* key);
const std::vector<Record>& listOf(const Record& list);
std::uint32_t numberOf(const Record& number);

template <class Id>
Id idOf(const Record& number) {
    return static_cast<Id>(numberOf(number));
}

Pattern patternOf(const Record& parts);

/// Holds a section's shared tables.
class Decoder {
public:
    explicit Decoder(MemoryBudget& memory) : memory_(memory) {}

    void addShared(const Record& record);

    Name text(const Record& text) const;
    /// Empty if the key is absent or `null`.
    Name textAt(const Record& object, const char* key) const;
    Node node(const Record& node);
    Edit edit(const Record& edit);

private:
    Sym size(const Record& size);
    Sizes sizes(const Record& list);
    /// Empty for a dtype that fxlens does not know.
    std::optional<TensorMeta> tensor(const Record& tensor);
    Value value(const Record& value);
    Origin origin(const Record& origin) const;
    /// Of the four items from `first` on.
    Call call(const Record& list, std::size_t first) const;

    MemoryBudget& memory_;
    std::vector<Name> texts_;
    std::vector<std::optional<TensorMeta>> tensors_;
    std::vector<Origin> origins_;
    std::unordered_map<std::string, Sym> expressions_;
};

}  // namespace fxlens::records
