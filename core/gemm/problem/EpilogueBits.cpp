// The nodes of an epilogue that work on integers or on bits. A value of the program is a float, or
// else a 64-bit integer. One of an 8-bit dtype stays a float until such a node needs it.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/gemm/problem/EpilogueReader.h"
#include "core/ops/FlexGemm.h"

namespace fxlens {
namespace {

bool isInteger(DType dtype) { return infoOf(dtype).category == DTypeInfo::Category::Integer; }

/// Its values are its bits. A pair of fp4 counts as its byte.
bool isOwnBits(DType dtype) { return isInteger(dtype) || dtype == DType::Float4E2M1FnX2; }

DType unsignedOf(int bytes) {
    return bytes == 1 ? DType::UInt8 : bytes == 2 ? DType::UInt16 : DType::UInt32;
}

/// The intrinsics for operators of `self` and `other`.
const std::map<std::string_view, std::string_view>& binaryIntrinsics() {
    static const std::map<std::string_view, std::string_view> functions{
        {"mul", "multiply"},           {"floor_divide", "floor_divide"},
        {"remainder", "remainder"},    {"fmod", "modulo"},
        {"maximum", "larger"},         {"minimum", "smaller"},
        {"bitwise_and", "bit_and"},    {"__and__", "bit_and"},
        {"bitwise_or", "bit_or"},      {"__or__", "bit_or"},
        {"bitwise_xor", "bit_xor"},    {"__xor__", "bit_xor"},
        {"__lshift__", "shift_left"},  {"bitwise_left_shift", "shift_left"},
        {"__rshift__", "shift_right"}, {"bitwise_right_shift", "shift_right"}};
    return functions;
}

}  // namespace

EpilogueReader::Id EpilogueReader::intrinsic(std::string_view function, DType dtype,
                                             std::vector<Id> operands, std::int64_t number) {
    problem_.intrinsics.push_back({function, dtype, std::move(operands), number});
    return problem_.addInput({EpilogueInput::Kind::Intrinsic, problem_.intrinsics.size() - 1});
}

const Intrinsic* EpilogueReader::intrinsicIf(std::string_view function, Id id) const {
    const EpilogueInput* input = problem_.inputAt(id, EpilogueInput::Kind::Intrinsic);
    const Intrinsic* found = input ? &problem_.intrinsics[input->index] : nullptr;
    return found && found->function == function ? found : nullptr;
}

EpilogueReader::Id EpilogueReader::integer(std::int64_t value) {
    return intrinsic("constant", DType::Int64, {}, value);
}

EpilogueReader::Id EpilogueReader::asFloat(Id value) {
    if (const Intrinsic* constant = intrinsicIf("constant", value))
        return program_.constant(static_cast<double>(constant->number));
    const auto dtype = problem_.integerTypeOf(value);
    return dtype ? intrinsic("to_float", *dtype, {value}) : value;
}

EpilogueReader::Id EpilogueReader::asInteger(Id value, DType dtype) {
    if (const auto constant = program_.constantOf(value);
        constant && std::fabs(*constant) <= 0x1p53)
        return integer(static_cast<std::int64_t>(*constant));
    return problem_.integerTypeOf(value) ? value : intrinsic("to_integer", dtype, {value});
}

EpilogueReader::Id EpilogueReader::bitsOf(Id value, DType dtype) {
    if (isOwnBits(dtype)) return asInteger(value);
    // A float would lose the payload of a NaN.
    if (const Intrinsic* made = intrinsicIf("from_bits", value); made && made->dtype == dtype)
        return made->operands[0];
    return intrinsic("to_bits", dtype, {value});
}

EpilogueReader::Id EpilogueReader::fromBits(Id bits, DType dtype) {
    if (isOwnBits(dtype)) return intrinsic("cast", isInteger(dtype) ? dtype : DType::UInt8, {bits});
    return intrinsic("from_bits", dtype,
                     {intrinsic("cast", unsignedOf(infoOf(dtype).bytes), {bits})});
}

bool EpilogueReader::converts(const Call& call) {
    return callsOneOf(call, {"_to_copy", "to", "prims.convert_element_type"}) ||
           call.shortTarget() == "aten.view.dtype";
}

/// What a cast or a bit cast makes of its operand's value.
EpilogueReader::Id EpilogueReader::converted(NodeId id, Id value) {
    const DType from = wholeOf(graph_, graph_.inputs(id)[0]).dtype, to = wholeOf(graph_, id).dtype;
    const bool ofBits = atenNameOf(graph_[id].call) == "view";
    if (!isKernelType(to) || (to == DType::Float4E2M1FnX2 && !ofBits))
        refuseToFuse(graph_, id, fmt::format("a kernel cannot convert to {}", infoOf(to).name));
    if (ofBits) {
        if (infoOf(from).bytes != infoOf(to).bytes)
            refuseToFuse(graph_, id,
                         fmt::format("a bit cast must keep the size of an element, and {} and {} "
                                     "differ in it",
                                     infoOf(from).name, infoOf(to).name));
        return kernelTypeCode(from) == kernelTypeCode(to) ? value
                                                          : fromBits(bitsOf(value, from), to);
    }
    if (isInteger(to) && (isInteger(from) || isWideInteger(to)))
        return intrinsic("cast", to, {asInteger(value, to)});
    if (to == DType::Float8E8M0FnU) return fromBits(bitsOf(asFloat(value), to), to);
    return program_.roundTo(to, asFloat(value));
}

/// Empty unless the node computes on integers.
std::optional<EpilogueReader::Id> EpilogueReader::integerOperation(const Place& place, NodeId id,
                                                                   const Route& route) {
    const Call& call = graph_[id].call;
    const DType dtype = wholeOf(graph_, id).dtype;
    const BoundArguments arguments = argumentsOf(id);
    const std::string_view name = atenNameOf(call);
    const auto operand = [&](std::string_view parameter) {
        const Argument& given = arguments[parameter];
        const auto whole = given.asInteger();
        return whole ? integer(*whole) : asInteger(valueAt(place, given, id, route));
    };
    const auto make = [&](std::string_view function, Id a, Id b) {
        return intrinsic(function, isInteger(dtype) ? dtype : DType::Int64, {a, b});
    };
    if (callsOneOf(call, {"eq", "ne", "lt", "le", "gt", "ge"})) {
        const auto isWhole = [&](const Argument& given) {
            return given.node() != NodeId::None && graph_[given.node()].stated.tensor()
                       ? isWideInteger(wholeOf(graph_, given.node()).dtype)
                       : given.asInteger().has_value();
        };
        if (!isWhole(arguments["self"]) || !isWhole(arguments["other"])) return std::nullopt;
        Id a = operand("self"), b = operand("other");
        if (name == "gt" || name == "le") std::swap(a, b);
        const Id truth = make(name == "eq" || name == "ne" ? "equal" : "less", a, b);
        return name.ends_with('e') ? program_.apply("not", {truth}) : truth;
    }
    if (!isInteger(dtype) || callsOneOf(call, {"zeros_like", "ones_like"})) return std::nullopt;

    if (const auto found = binaryIntrinsics().find(name); found != binaryIntrinsics().end())
        return make(found->second, operand("self"), operand("other"));
    if (name == "add" || name == "sub" || name == "rsub")
        return make(name == "add" ? "add" : "subtract", operand(name == "rsub" ? "other" : "self"),
                    make("multiply", operand("alpha"), operand(name == "rsub" ? "self" : "other")));
    if (name == "div")
        return make(
            arguments["rounding_mode"] == Argument::string("floor") ? "floor_divide" : "divide",
            operand("self"), operand("other"));
    if (name == "where" || name == "masked_fill") {
        const bool fills = name != "where";
        return intrinsic(
            "choose", dtype,
            {asFloat(valueAt(place, arguments[fills ? "mask" : "condition"], id, route)),
             operand(fills ? "value" : "self"), operand(fills ? "self" : "other")});
    }
    if (name == "full" || name == "full_like") return operand("fill_value");
    if (name == "scalar_tensor") return operand("s");
    if (name == "clone") return operand("self");
    if (name == "bitwise_not") return make("bit_xor", operand("self"), integer(-1));
    if (name == "relu") return make("larger", operand("self"), integer(0));
    if (name == "neg" || name == "abs") {
        const Id self = operand("self"), negated = make("subtract", integer(0), self);
        return name == "neg"           ? negated
               : dtype == DType::UInt8 ? self
                                       : make("larger", self, negated);
    }
    if (!name.starts_with("clamp"))
        refuseToFuse(graph_, id, fmt::format("it has no formula for {}", infoOf(dtype).name));
    Id value = operand("self");
    if (!arguments["min"].isNone()) value = make("larger", value, operand("min"));
    return arguments["max"].isNone() ? value : make("smaller", value, operand("max"));
}

/// Each call takes `pack` elements, and PyTorch leaves open which. Here they are the two of a pair.
EpilogueReader::Id EpilogueReader::assembled(const Place& place, NodeId id, const Route& route) {
    const Call& call = graph_[id].call;
    const DType dtype = wholeOf(graph_, id).dtype;
    if (isFloat4Pack(call))
        return program_.apply("pack_e2m1", {asFloat(valueAt(place, call.args[0], id, route)),
                                            asFloat(valueAt(place, call.args[1], id, route))});
    const std::size_t index = assemblyOf(id);
    const std::string registers = problem_.assemblies[index].registers;
    const std::size_t pack = problem_.assemblies[index].results;
    const auto requireRoom = [&](char letter, DType of, int bytes) {
        const int room = letter == 'h' ? 2 : letter == 'l' ? 8 : 4;
        if (!isKernelType(of) || (letter == 'f' && bytes != 4) || room < bytes)
            refuseToFuse(
                graph_, id,
                fmt::format("its constraint '{}' cannot hold {}", letter, infoOf(of).name));
    };
    const std::size_t result = static_cast<std::size_t>(place.side) % pack;
    std::vector<Id> operands{integer(static_cast<std::int64_t>(result))};
    for (std::size_t i = pack; i < registers.size(); ++i) {
        const Argument& given = call.args[i / pack - 1];
        if (given.node() == NodeId::None) refuseToFuse(graph_, id, "its operands must be tensors");
        // As in Inductor, a 16-bit float is a float32 unless its register has 16 bits.
        DType type = wholeOf(graph_, given.node()).dtype;
        if (isFloatType(type) && registers[i] != 'h') type = DType::Float32;
        requireRoom(registers[i], type, infoOf(type).bytes);
        Place lane = place;
        if (pack > 1) lane.side = static_cast<int>(i % pack % 2 * (place.width % 2));
        operands.push_back(bitsOf(valueAt(lane, given, id, route), type));
    }
    requireRoom(registers[result], dtype, infoOf(dtype).bytes);
    return fromBits(
        intrinsic("assembly", DType::Int64, std::move(operands), static_cast<std::int64_t>(index)),
        dtype);
}

std::size_t EpilogueReader::assemblyOf(NodeId id) {
    auto& assemblies = problem_.assemblies;
    const auto known = std::ranges::find(assemblies, graph_[id].name, &Assembly::node);
    if (known != assemblies.end()) return static_cast<std::size_t>(known - assemblies.begin());
    const Call& call = graph_[id].call;
    const Argument *text = call.kwarg("asm_str"), *constraints = call.kwarg("constraints");
    const Argument* given = call.kwarg("pack");
    const std::int64_t pack = given ? given->asInteger().value_or(0) : 1;
    if (!text || !constraints) refuseToFuse(graph_, id, "it needs asm_str and constraints");
    try {
        assemblies.push_back(Assembly::parse(text->name().text(), constraints->name().text()));
    } catch (const std::invalid_argument& error) {
        refuseToFuse(graph_, id, error.what());
    }
    Assembly& assembly = assemblies.back();
    assembly.node = graph_[id].name;
    assembly.line = graph_[id].origin.line;
    if (pack < 1 || std::cmp_not_equal(assembly.results, pack) ||
        assembly.registers.size() != assembly.results * (1 + call.args.size()))
        refuseToFuse(graph_, id,
                     fmt::format("with pack={0}, it needs {0} of its constraints for the result "
                                 "and {0} for each operand",
                                 pack));
    return assemblies.size() - 1;
}

/// Leaves out the last steps where the store does their work: a rounding, or a bit cast.
void EpilogueReader::prepareStore(GemmProblem::Output& output) {
    std::vector<Id>& sides = output.value.sides;
    DType& dtype = output.storedAs;
    const int bytes = infoOf(dtype).bytes;
    const auto peel = [&](std::string_view function) {
        const Intrinsic* first = intrinsicIf(function, sides[0]);
        const auto isAlike = [&](Id side) {
            const Intrinsic* made = intrinsicIf(function, side);
            return made && made->dtype == first->dtype && infoOf(made->dtype).bytes == bytes;
        };
        if (!std::ranges::all_of(sides, isAlike)) return false;
        dtype = function == "from_bits" ? unsignedOf(bytes) : first->dtype;
        for (Id& side : sides) side = intrinsicIf(function, side)->operands[0];
        return true;
    };
    peel("from_bits");
    if (isOwnBits(dtype)) {
        peel("cast");
        peel("to_bits");
    }
    const std::string rounding = fmt::format("round_{}", infoOf(dtype).abbreviation);
    for (Id& side : sides) {
        if (const auto* operands = operandsIf(rounding, side)) side = operands->at(0);
        if (isInteger(dtype) && bytes == 4)  // no float holds it, so it travels as the bits of one
            side = intrinsic("from_bits", DType::Float32, {asInteger(side)});
        else if (problem_.integerTypeOf(side))
            side = asFloat(fromBits(side, dtype));
    }
}

}  // namespace fxlens
