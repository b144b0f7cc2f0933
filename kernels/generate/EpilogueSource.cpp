#include "kernels/generate/EpilogueSource.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "core/base/Strings.h"
#include "kernels/generate/AssemblySource.h"

namespace fxlens {

namespace embedded {
std::string_view integersCuda();
}  // namespace embedded

namespace {

using Id = ScalarProgram::Id;
using Instruction = ScalarProgram::Instruction;

constexpr int kCheap = 3;

std::string literal(double value) {
    const auto narrow = static_cast<float>(value);
    if (!std::isfinite(narrow))
        return fmt::format("__uint_as_float({:#x})", std::bit_cast<std::uint32_t>(narrow));
    std::string text = fmt::format("{}", narrow);
    if (text.find_first_of(".e") == std::string::npos) text += ".0";
    return narrow < 0 ? "(" + text + "f)" : text + "f";
}

std::string application(std::string_view primitive, std::vector<std::string> operands) {
    static const std::map<std::string_view, std::string_view> forms{
        {"add", "{} + {}"},
        {"sub", "{} - {}"},
        {"mul", "{} * {}"},
        {"neg", "-({})"},
        {"eq", "{} == {}"},
        {"ne", "{} != {}"},
        {"lt", "{} < {}"},
        {"le", "{} <= {}"},
        {"gt", "{} > {}"},
        {"ge", "{} >= {}"},
        {"and", "{} != 0 && {} != 0"},
        {"or", "{} != 0 || {} != 0"},
        {"not", "{} == 0"},
        {"select", "{} != 0 ? {} : {}"},
        {"maximum", "maximum({}, {})"},
        {"minimum", "minimum({}, {})"},
        {"round_bf16", "rounded(BF16, {})"},
        {"round_f16", "rounded(F16, {})"},
        {"round_f8e4m3fn", "rounded(E4M3, {})"},
        {"round_f8e5m2", "rounded(E5M2, {})"},
        {"pack_e2m1", "pack_e2m1({}, {})"},
        {"div", "Math::div({}, {})"},
        {"erf", "Math::erf({})"},
        {"exp", "Math::exp({})"},
        {"sigmoid", "Math::sigmoid({})"},
        {"sqrt", "Math::sqrt({})"},
        {"tanh", "Math::tanh({})"},
    };
    const auto form = forms.find(primitive);
    if (form == forms.end()) return fmt::format("{}f({})", primitive, joined(operands, ", "));
    operands.resize(3);
    return fmt::format(fmt::runtime(form->second), operands[0], operands[1], operands[2]);
}

std::string application(const Intrinsic& intrinsic, const std::string& operands) {
    if (intrinsic.function == "assembly")
        return fmt::format("assembly_{}({})", intrinsic.number, operands);
    return fmt::format("integers::{}({}, {})", intrinsic.function, cudaNameOf(intrinsic.dtype),
                       operands);
}

/// The statements that compute some of the outputs: those of the first kernel, or that of a pass.
class EpilogueWriter {
public:
    EpilogueWriter(const GemmProblem& problem, const std::vector<std::size_t>& outputs)
        : problem_(problem), isPass_(!outputs.empty() && problem.outputs[outputs[0]].late) {
        for (Id id = 0; id < problem.epilogue.instructions().size(); ++id) {
            std::size_t loop = 0;
            for (const Id operand : operandsOf(id)) loop = std::max(loop, earliest_[operand]);
            earliest_.push_back(loop + (reductionOf(id) ? 1 : 0));
        }
        for (const std::size_t index : outputs) {
            stored_[index] = problem.computedFor(problem.outputs[index]);
            for (const Id side : stored_[index]) lastLoop_ = std::max(lastLoop_, earliest_[side]);
        }
    }

    std::string write() && {
        const std::vector<std::size_t> loops = loopsOfInstructions();
        for (std::size_t loop = 0; loop <= lastLoop_; ++loop) {
            loops_.emplace_back();
            for (Id id = 0; id < loops.size(); ++id)
                if (loops[id] == loop) compute(id);
            for (const auto& [index, sides] : stored_)
                if (loopOf(sides) == loop) store(index, sides);
        }
        const std::string pairs =
            problem_.sections > 1 ? fmt::format("Io::PAIRS / {}", problem_.sections) : "Io::PAIRS";
        std::string text;
        for (const std::string& array : arrays_) text += fmt::format("    {}[{}];\n", array, pairs);
        for (const Loop& loop : loops_)
            text += fmt::format("#pragma unroll\n    for (int p = 0; p < {}; ++p) {{\n{}    }}\n{}",
                                pairs, loop.body, loop.after);
        return text;
    }

private:
    struct Variable {
        std::string name;
        std::size_t loop;
    };
    struct Loop {
        std::string body, after;
        std::set<std::string> reads;
    };

    template <class... Arguments>
    void line(fmt::format_string<Arguments...> form, Arguments&&... arguments) {
        loops_.back().body +=
            "        " + fmt::format(form, std::forward<Arguments>(arguments)...) + "\n";
    }

    /// The reduction that is computed here for this instruction. A pass reads it from memory.
    const EpilogueInput* reductionOf(Id id) const {
        return isPass_ ? nullptr : problem_.inputAt(id, EpilogueInput::Kind::Reduction);
    }

    std::vector<Id> operandsOf(Id id) const {
        const bool isRead = isPass_ && problem_.inputAt(id, EpilogueInput::Kind::Reduction);
        return isRead ? std::vector<Id>() : problem_.operandsOf(id);
    }

    const Intrinsic* intrinsicOf(Id id) const {
        const EpilogueInput* input = problem_.inputAt(id, EpilogueInput::Kind::Intrinsic);
        return input ? &problem_.intrinsics[input->index] : nullptr;
    }

    std::string_view typeOf(Id id) const {
        return problem_.integerTypeOf(id) ? "Integer" : "float";
    }

    std::size_t loopOf(const std::vector<Id>& sides) const {
        // The product stays in its registers anyway, and a copy that waits would need more.
        const auto isInput = [this](Id side) { return costOfRepeating(side) == 0; };
        if (std::ranges::all_of(sides, isInput)) return lastLoop_;
        std::size_t loop = 0;
        for (const Id side : sides) loop = std::max(loop, earliest_[side]);
        return loop;
    }

    /// A value that lives from one loop into the next takes a register for each pair. So results
    /// are stored and reductions begun as early as can be, and all else is computed as late.
    std::vector<std::size_t> loopsOfInstructions() const {
        constexpr std::size_t kNever = std::numeric_limits<std::size_t>::max();
        const auto& instructions = problem_.epilogue.instructions();
        std::vector<std::size_t> loops(instructions.size(), kNever);
        const auto needBy = [&](Id id, std::size_t loop) { loops[id] = std::min(loops[id], loop); };
        for (const auto& [index, sides] : stored_)
            for (const Id side : sides) needBy(side, loopOf(sides));
        for (Id id = instructions.size(); id-- > 0;) {
            if (loops[id] == kNever) continue;
            if (reductionOf(id)) loops[id] = earliest_[id] - 1;
            for (const Id operand : operandsOf(id)) needBy(operand, loops[id]);
        }
        return loops;
    }

    void compute(Id id) {
        if (const EpilogueInput* input = reductionOf(id)) return reduce(*input);
        const Primitive* primitive = problem_.epilogue.instructions()[id].primitive;
        const Intrinsic* intrinsic = intrinsicOf(id);
        if (!primitive && (!intrinsic || intrinsic->function == "constant")) return;
        std::vector<std::string> operands;
        for (const Id operand : operandsOf(id)) operands.push_back(use(operand));
        variables_[id] = {fmt::format("v{}", variables_.size()), loops_.size() - 1};
        line("const {} {} = {};", typeOf(id), variables_[id].name,
             primitive ? application(primitive->name, std::move(operands))
                       : application(*intrinsic, joined(operands, ", ")));
    }

    /// Along M, each column of a pair has its own array.
    static std::string arrayOf(const EpilogueInput& input) {
        return fmt::format("group{}{}", input.index, input.side == 0 ? "" : "y");
    }

    void reduce(const EpilogueInput& input) {
        constexpr double kInfinity = std::numeric_limits<double>::infinity();
        constexpr std::array kIdentities{0.0, -kInfinity, kInfinity, 1.0};
        const Reduction& reduction = problem_.reductions[input.index];
        const auto [from, to] = std::pair(reduction.from, reduction.to);
        const std::string array = arrayOf(input);
        if (!arrays_.insert("float " + array).second) return;
        const auto operand = [&](int side) {
            const std::string value = use(reduction.operand.at(static_cast<std::size_t>(side)));
            return problem_.n % to.width == 0
                       ? value
                       : fmt::format("(io.column(p) + {} < {} ? {} : {})", side, problem_.n, value,
                                     literal(kIdentities.at(indexOf(reduction.kind))));
        };
        line("{}[p] = {};", array,
             from.width == 1 && to.width > 1
                 ? application(Reduction::combinerOf(reduction.kind), {operand(0), operand(1)})
                 : operand(input.side));
        const std::string arguments = fmt::format("({}, {});\n", cudaNameOf(reduction.kind), array);
        if (to.width > std::max<std::int64_t>(2, from.width))
            loops_.back().after +=
                fmt::format("    io.template reduce<{}, {}>{}", from.width, to.width, arguments);
        if (to.height > from.height)
            loops_.back().after += fmt::format("    io.template reduce_rows<{}, {}, {}>{}",
                                               from.height, to.height, to.width, arguments);
    }

    void store(std::size_t index, const std::vector<Id>& sides) {
        const bool ofHeads = problem_.sections > 1;  // else its sections are its copies
        for (std::size_t j = 0; j < sides.size() / 2; ++j) {
            const std::string first = use(sides[2 * j]);
            line("io.template write<{}, {}>({}, {{{}, {}}});", index, ofHeads ? 0 : j, pairIn(j),
                 first, use(sides[2 * j + 1]));
        }
    }

    /// In operations; more than kCheap if it needs any but the simplest, or a full-size capture.
    int costOfRepeating(Id id, int depth = 0) const {
        const Instruction& step = problem_.epilogue.instructions()[id];
        if (step.kind == Instruction::Kind::Constant) return 0;
        if (step.kind == Instruction::Kind::Input) {
            const EpilogueInput& input = problem_.inputs[step.input];
            const bool isFull = input.kind == EpilogueInput::Kind::Capture &&
                                problem_.captures[input.index].isFull();
            return isFull || input.kind == EpilogueInput::Kind::Intrinsic ? kCheap + 1 : 0;
        }
        const std::string_view name = step.primitive->name;
        if (depth == kCheap || (name != "add" && name != "mul" && !name.starts_with("round_")))
            return kCheap + 1;
        int cost = 1;
        for (const Id operand : step.operands) cost += costOfRepeating(operand, depth + 1);
        return cost;
    }

    /// The accumulators keep their registers, so a value that is computed from them anew needs
    /// none.
    std::string repeated(Id id) {
        const Instruction& step = problem_.epilogue.instructions()[id];
        if (step.kind != Instruction::Kind::Apply) {
            const bool isProduct = step.kind == Instruction::Kind::Input &&
                                   problem_.inputs[step.input].kind == EpilogueInput::Kind::Product;
            return isProduct ? "anew(" + use(id) + ")" : use(id);
        }
        std::string name = "again_" + variables_.at(id).name;
        if (!loops_.back().reads.insert(name).second) return name;
        std::vector<std::string> operands;
        operands.reserve(step.operands.size());
        for (const Id operand : step.operands) operands.push_back(repeated(operand));
        line("const float {} = {};", name, application(step.primitive->name, std::move(operands)));
        return name;
    }

    /// An expression for a value in the current loop.
    std::string use(Id id) {
        const Instruction& step = problem_.epilogue.instructions()[id];
        if (step.kind == Instruction::Kind::Constant) return literal(step.constant);
        const Intrinsic* intrinsic = intrinsicOf(id);
        if (intrinsic && intrinsic->function == "constant")
            return fmt::format("Integer({:#x})", static_cast<std::uint64_t>(intrinsic->number));
        if (!step.primitive && !intrinsic) return read(id, problem_.inputs[step.input]);
        const Variable& variable = variables_.at(id);
        if (variable.loop == loops_.size() - 1) return variable.name;
        if (problem_.widestGroup() > kChunkColumns && costOfRepeating(id) <= kCheap)
            return repeated(id);
        const std::string array = "kept_" + variable.name;
        if (arrays_.insert(fmt::format("{} {}", typeOf(id), array)).second)
            loops_[variable.loop].body +=
                fmt::format("        {}[p] = {};\n", array, variable.name);
        return array + "[p]";
    }

    std::string pairIn(std::size_t section) const {
        return problem_.sections > 1 ? fmt::format("io.pair(p, {})", section) : "p";
    }

    std::string read(Id id, const EpilogueInput& input) {
        using enum EpilogueInput::Kind;
        const std::string pair = pairIn(input.section);
        if (reductionOf(id)) return arrayOf(input) + "[p]";
        if (input.kind == Column) {
            const std::string column = fmt::format("io.column({}) + {}", pair, input.side);
            return input.index == 0 ? column : fmt::format("int(({}) % {}u)", column, input.index);
        }
        std::string_view stem = "in", method = problem_.integerTypeOf(id) ? "integers" : "read";
        std::size_t index = input.index;
        if (input.kind == Reduction ||
            (input.kind == Product && isPass_ && problem_.productKeptIn)) {
            stem = method = "kept";
            index = input.kind == Product ? problem_.productKeptIn.value_or(0) + index
                                          : problem_.reductions[index].keptIn.value();
        } else if (input.kind == Product) {
            stem = "acc";
            method = "product";
        }
        std::string name = fmt::format("{}{}", stem, index);
        if (problem_.sections > 1) name += fmt::format("_{}", input.section);
        if (loops_.back().reads.insert(name).second)
            line("const auto {} = io.{}({}, {});", name, method, index, pair);
        return name + (input.side == 0 ? ".x" : ".y");
    }

    const GemmProblem& problem_;
    bool isPass_;
    std::map<std::size_t, std::vector<Id>> stored_;  ///< The sides of each output.
    std::map<Id, Variable> variables_;
    std::set<std::string> arrays_;  ///< With their types.
    std::vector<Loop> loops_;
    std::size_t lastLoop_ = 0;
    std::vector<std::size_t> earliest_;  ///< For each instruction, the first loop that can have it.
};

}  // namespace

std::string_view cudaNameOf(DType dtype) {
    constexpr std::array kNames{"BF16", "F16",  "F32", "BOOL", "E4M3", "E5M2", "I8",
                                "U8",   "E8M0", "I16", "U16",  "I32",  "U32",  "I64"};
    return kNames.at(static_cast<std::size_t>(kernelTypeCode(dtype)));
}

std::string_view cudaNameOf(Reduction::Kind kind) {
    constexpr std::array kNames{"SUM", "MAX", "MIN", "PROD"};
    return kNames.at(indexOf(kind));
}

std::string epilogueSource(const GemmProblem& problem) {
    std::string text, passes;
    if (!problem.intrinsics.empty()) text = std::string(embedded::integersCuda()) + "\n";
    for (std::size_t i = 0; i < problem.assemblies.size(); ++i)
        text += assemblySource(problem.assemblies[i], i);
    std::vector<std::size_t> early;
    for (std::size_t i = 0; i < problem.outputs.size(); ++i) {
        if (problem.outputs[i].late)
            passes += fmt::format("  if constexpr (OUTPUT == {}) {{\n{}  }}\n", i,
                                  EpilogueWriter(problem, {i}).write());
        else
            early.push_back(i);
    }
    text += fmt::format(
        "// A thread holds pairs of neighbouring columns, x and y.\n"
        "template <class Math, class Io>\nDEVICE void epilogue(Io& io) {{\n{}}}\n",
        EpilogueWriter(problem, early).write());
    if (passes.empty()) return text;
    return fmt::format(
        "{}\n// What the passes compute, after the first kernel.\n"
        "template <int OUTPUT, class Math, class Io>\nDEVICE void late_epilogue(Io& io) {{\n{}}}\n",
        text, passes);
}

}  // namespace fxlens
