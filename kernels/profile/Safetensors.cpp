#include "kernels/profile/Safetensors.h"

#include <fmt/format.h>

#include <cstring>

#include "core/base/Diagnostic.h"
#include "core/base/Json.h"
#include "core/ir/MemoryBudget.h"

namespace fxlens {
namespace {

constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);
constexpr std::size_t kMaxHeaderBytes = 100 << 20;

const std::map<DType, std::string> kTypeNames{{DType::BFloat16, "BF16"},
                                              {DType::Float16, "F16"},
                                              {DType::Float32, "F32"},
                                              {DType::Bool, "BOOL"},
                                              {DType::Float8E4M3Fn, "F8_E4M3"},
                                              {DType::Float8E5M2, "F8_E5M2"},
                                              {DType::Float8E8M0FnU, "F8_E8M0"},
                                              {DType::Int16, "I16"},
                                              {DType::UInt16, "U16"},
                                              {DType::Int32, "I32"},
                                              {DType::UInt32, "U32"},
                                              {DType::Int64, "I64"},
                                              {DType::Int8, "I8"},
                                              {DType::Int32, "I32"},
                                              {DType::UInt8, "U8"}};

HostTensor readEntry(const std::string& name, DType dtype, const nlohmann::json& entry,
                     std::string_view data) {
    HostTensor tensor{dtype, entry.at("shape").get<Extents>()};
    const auto [start, end] = entry.at("data_offsets").get<std::pair<std::size_t, std::size_t>>();
    double bytes = infoOf(dtype).bytes;
    for (const std::int64_t size : tensor.shape) bytes *= static_cast<double>(size);
    if (start > end || end > data.size() || static_cast<double>(end - start) != bytes)
        throw InputError(1, fmt::format("the data of '{}' is cut off or has the wrong size", name));
    tensor.bytes = data.substr(start, end - start);
    return tensor;
}

/// Gives where each dense run starts in a row-major tensor and in `layout`, and its length, in
/// bytes.
void forEachRun(const StridedView& layout, DType dtype, const auto& visit) {
    const auto bytesOf = [dtype](std::int64_t elements) {
        return static_cast<std::size_t>(elements * infoOf(dtype).bytes);
    };
    std::size_t rank = layout.shape.size();
    std::int64_t run = 1;
    for (; rank > 0 && layout.stride[rank - 1] == run; --rank) run *= layout.shape[rank - 1];
    for (std::int64_t from = 0; from < layout.elements(); from += run) {
        std::int64_t to = 0, rest = from / run;
        for (std::size_t i = rank; i-- > 0; rest /= layout.shape[i])
            to += rest % layout.shape[i] * layout.stride[i];
        visit(bytesOf(from), bytesOf(to), bytesOf(run));
    }
}

}  // namespace

HostTensors parseSafetensors(std::string_view file) {
    std::uint64_t length = 0;
    if (file.size() >= kLengthBytes) std::memcpy(&length, file.data(), kLengthBytes);
    if (length == 0 || length > kMaxHeaderBytes || length > file.size() - kLengthBytes)
        throw InputError(1, "this is not a safetensors file, or it is cut off");
    HostTensors tensors;
    try {
        const std::string_view text = file.substr(kLengthBytes, length);
        MemoryBudget().take(memoryOfJson(text));
        // Not `Json`, which looks through all its keys for each new one.
        const auto header = nlohmann::json::parse(text);
        for (const auto& [name, entry] : header.items())
            for (const auto& [dtype, typeName] : kTypeNames)
                if (name != "__metadata__" && entry.at("dtype") == typeName)
                    tensors[name] =
                        readEntry(name, dtype, entry, file.substr(kLengthBytes + length));
    } catch (const std::invalid_argument& error) {
        throw InputError(1, fmt::format("the safetensors header cannot be read: {}", error.what()));
    } catch (const Json::exception& error) {
        throw InputError(1, fmt::format("the safetensors header is malformed: {}", error.what()));
    }
    return tensors;
}

std::string printSafetensors(const HostTensors& tensors) {
    Json header = Json::object();
    std::size_t end = 0;
    for (const auto& [name, tensor] : tensors) {
        const bool packed = tensor.dtype == DType::Float4E2M1FnX2;
        header[name] = {{"dtype", kTypeNames.at(packed ? DType::UInt8 : tensor.dtype)},
                        {"shape", tensor.shape},
                        {"data_offsets", {end, end + tensor.bytes.size()}}};
        end += tensor.bytes.size();
    }
    std::string text = jsonLine(header);
    text.resize((text.size() + 7) / 8 * 8, ' ');
    const std::uint64_t length = text.size();
    std::string file(reinterpret_cast<const char*>(&length), kLengthBytes);
    file.reserve(kLengthBytes + length + end);
    file += text;
    for (const auto& [name, tensor] : tensors) file += tensor.bytes;
    return file;
}

std::string scattered(const HostTensor& tensor, const StridedView& layout) {
    std::string memory(static_cast<std::size_t>(layout.span() * infoOf(tensor.dtype).bytes), '\0');
    forEachRun(layout, tensor.dtype,
               [&](std::size_t dense, std::size_t strided, std::size_t bytes) {
                   tensor.bytes.copy(&memory[strided], bytes, dense);
               });
    return memory;
}

HostTensor gathered(const std::string& memory, const StridedView& layout) {
    HostTensor tensor{layout.dtype, layout.shape, std::string(memory.size(), '\0')};
    forEachRun(layout, layout.dtype,
               [&](std::size_t dense, std::size_t strided, std::size_t bytes) {
                   memory.copy(&tensor.bytes[dense], bytes, strided);
               });
    return tensor;
}

}  // namespace fxlens
