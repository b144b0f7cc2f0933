#include "kernels/generate/EpilogueSource.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "core/base/Strings.h"

namespace fxlens {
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

class EpilogueWriter {
public:
    explicit EpilogueWriter(const GemmProblem& problem) : problem_(problem) {
        for (const Instruction& step : problem.epilogue.instructions()) {
            std::size_t loop = 0;
            for (const Id operand : step.operands) loop = std::max(loop, earliest_[operand]);
            if (const auto index = reductionOf(step))
                loop = earliest_[problem.reductions[*index].operand] + 1;
            earliest_.push_back(loop);
        }
        for (const GemmProblem::Output& output : problem.outputs)
            for (const Id side : output.value.sides)
                lastLoop_ = std::max(lastLoop_, earliest_[side]);
    }

    std::string write() && {
        const std::vector<std::size_t> loops = loopsOfInstructions();
        for (std::size_t loop = 0; loop <= lastLoop_; ++loop) {
            loops_.emplace_back();
            for (Id id = 0; id < loops.size(); ++id)
                if (loops[id] == loop) compute(id);
            for (std::size_t i = 0; i < problem_.outputs.size(); ++i)
                if (loopOf(problem_.outputs[i]) == loop) store(i);
        }
        const std::string pairs =
            problem_.sections > 1 ? fmt::format("Io::PAIRS / {}", problem_.sections) : "Io::PAIRS";
        std::string text = "template <class Math, class Io>\nDEVICE void epilogue(Io& io) {\n";
        for (const std::string& array : arrays_)
            text += fmt::format("    float {}[{}];\n", array, pairs);
        for (const Loop& loop : loops_)
            text += fmt::format("#pragma unroll\n    for (int p = 0; p < {}; ++p) {{\n{}    }}\n{}",
                                pairs, loop.body, loop.after);
        return text + "}\n";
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

    std::optional<std::size_t> reductionOf(const Instruction& step) const {
        if (step.kind != Instruction::Kind::Input) return std::nullopt;
        const EpilogueInput& input = problem_.inputs[step.input];
        if (input.kind != EpilogueInput::Kind::Reduction) return std::nullopt;
        return input.index;
    }

    std::size_t loopOf(const GemmProblem::Output& output) const {
        // The product stays in its registers anyway, and a copy that waits would need more.
        const auto isInput = [this](Id side) { return costOfRepeating(side) == 0; };
        if (std::ranges::all_of(output.value.sides, isInput)) return lastLoop_;
        std::size_t loop = 0;
        for (const Id side : output.value.sides) loop = std::max(loop, earliest_[side]);
        return loop;
    }

    /// A value that lives from one loop into the next takes a register for each pair. So results
    /// are stored and reductions begun as early as can be, and all else is computed as late.
    std::vector<std::size_t> loopsOfInstructions() const {
        constexpr std::size_t kNever = std::numeric_limits<std::size_t>::max();
        const auto& instructions = problem_.epilogue.instructions();
        std::vector<std::size_t> loops(instructions.size(), kNever);
        const auto needBy = [&](Id id, std::size_t loop) { loops[id] = std::min(loops[id], loop); };
        for (const GemmProblem::Output& output : problem_.outputs)
            for (const Id side : output.value.sides) needBy(side, loopOf(output));
        for (Id id = instructions.size(); id-- > 0;) {
            if (loops[id] == kNever) continue;
            if (const auto index = reductionOf(instructions[id])) {
                loops[id] = earliest_[id] - 1;
                needBy(problem_.reductions[*index].operand, loops[id]);
            }
            for (const Id operand : instructions[id].operands) needBy(operand, loops[id]);
        }
        return loops;
    }

    void compute(Id id) {
        const Instruction& step = problem_.epilogue.instructions()[id];
        if (const auto index = reductionOf(step)) reduce(*index);
        if (step.kind != Instruction::Kind::Apply) return;
        std::vector<std::string> operands;
        operands.reserve(step.operands.size());
        for (const Id operand : step.operands) operands.push_back(use(operand));
        variables_[id] = {fmt::format("v{}", variables_.size()), loops_.size() - 1};
        line("const float {} = {};", variables_[id].name,
             application(step.primitive->name, std::move(operands)));
    }

    void reduce(std::size_t index) {
        constexpr std::array kNames{"SUM", "MAX", "MIN", "PROD"};
        const Reduction& reduction = problem_.reductions[index];
        const std::string array = fmt::format("group{}", index);
        arrays_.insert(array);
        line("{}[p] = {};", array, use(reduction.operand));
        loops_.back().after +=
            fmt::format("    io.template reduce<{}>({}, {});\n", reduction.width,
                        kNames.at(static_cast<std::size_t>(reduction.kind)), array);
    }

    void store(std::size_t index) {
        const GemmProblem::ColumnGroup& value = problem_.outputs[index].value;
        const bool ofHeads = problem_.sections > 1;  // else its sections are its copies
        for (std::size_t j = 0; j < value.sections(); ++j) {
            const std::string first = use(value.sides[2 * j]);
            line("io.write({}, {}, {}, {{{}, {}}});", index, ofHeads ? 0 : j, pairIn(j), first,
                 use(value.sides[2 * j + 1]));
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
            return isFull ? kCheap + 1 : 0;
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
        if (step.kind == Instruction::Kind::Input) return read(problem_.inputs[step.input]);
        const Variable& variable = variables_.at(id);
        if (variable.loop == loops_.size() - 1) return variable.name;
        if (problem_.widestGroup() > kChunkColumns && costOfRepeating(id) <= kCheap)
            return repeated(id);
        const std::string array = "kept_" + variable.name;
        if (arrays_.insert(array).second)
            loops_[variable.loop].body +=
                fmt::format("        {}[p] = {};\n", array, variable.name);
        return array + "[p]";
    }

    std::string pairIn(std::size_t section) const {
        return problem_.sections > 1 ? fmt::format("io.pair(p, {})", section) : "p";
    }

    std::string read(const EpilogueInput& input) {
        using enum EpilogueInput::Kind;
        const std::string pair = pairIn(input.section);
        if (input.kind == Reduction) return fmt::format("group{}[p]", input.index);
        if (input.kind == Column)
            return fmt::format("float(io.column({}) % {})", pair, input.index);
        const bool product = input.kind == Product;
        std::string name = fmt::format("{}{}", product ? "acc" : "in", input.index);
        if (problem_.sections > 1) name += fmt::format("_{}", input.section);
        if (loops_.back().reads.insert(name).second)
            line("const float2 {} = io.{}({}, {});", name, product ? "product" : "read",
                 input.index, pair);
        return name + (input.side == 0 ? ".x" : ".y");
    }

    const GemmProblem& problem_;
    std::map<Id, Variable> variables_;
    std::set<std::string> arrays_;
    std::vector<Loop> loops_;
    std::size_t lastLoop_ = 0;
    std::vector<std::size_t> earliest_;  ///< For each instruction, the first loop that can have it.
};

}  // namespace

std::string epilogueSource(const GemmProblem& problem) { return EpilogueWriter(problem).write(); }

}  // namespace fxlens
