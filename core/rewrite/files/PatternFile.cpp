#include "core/rewrite/files/PatternFile.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/readers/stream/CleanText.h"
#include "core/rewrite/files/FileRules.h"
#include "core/rewrite/files/PatternObjects.h"
#include "core/rewrite/files/PrintedRules.h"
#include "core/rewrite/files/RuleCensus.h"
#include "core/tracer/PythonLibrary.h"

namespace fxlens {
namespace python {
namespace {

using Items = Object::Items;

class PassObject : public Native {
public:
    explicit PassObject(std::size_t number) : set(number) {}
    std::string repr() const override { return "a PatternMatcherPass"; }
    std::size_t set;
};

/// Gives Inductor's registration functions their meaning, and gathers what they register.
class FileReader {
public:
    explicit FileReader(std::string source)
        : program_(std::make_shared<RuleFile>()), python_(program_->python) {
        program_->source = std::move(source);
        program_->module = parseModule(program_->source);
    }

    PatternFile read(UnreadRules& unread) && {
        RuleCensus census(program_->module);
        const Interpreter::Lenience lenience{
            census.definitions(),
            [&](const Clause& clause, const Reach& reach, const InputError& error) {
                return census.noteSkipped(clause, reach, error);
            }};
        python_.setLenience(&lenience);
        python_.setHost(
            [&](std::string_view symbol, Arguments& arguments) -> std::optional<Object> {
                const std::string_view name = symbol.substr(symbol.rfind('.') + 1);
                if (!contains(symbol, "pattern_matcher.") && !contains(symbol, "fx_passes."))
                    return std::nullopt;
                if (auto made = constructPattern(python_, name, arguments)) return made;
                census.noteRegistration(python_.line());
                return call(name, arguments);
            });
        const std::shared_ptr<Scope> scope = python_.runModule(program_->module);
        python_.setLenience(nullptr);
        unread = census.unread();
        callDumpedPatterns(scope, unread);
        python_.setHost({});
        for (const auto& [name, value] : scope->names) {
            if (const auto* made = value.as<PatternObject>();
                made && !made->isPart && made->pattern->head().isCall())
                file_.patterns.push_back(
                    {.name = name, .pattern = made->pattern, .line = made->line});
            if (const auto* pass = value.as<PassObject>();
                pass && file_.sets[pass->set].name.empty())
                file_.sets[pass->set].name = name;
        }
        std::ranges::sort(file_.patterns, {},
                          [](const Rule& rule) { return std::pair(rule.line, rule.name.text()); });
        std::erase_if(file_.sets, [](const RuleSet& set) { return set.rules.empty(); });
        for (RuleSet& set : file_.sets)
            if (set.name.empty()) set.name = "rules";
        return std::move(file_);
    }

private:
    /// vLLM dumps each pattern as `def pattern_3():`, and uses a name again for the next operator.
    void callDumpedPatterns(const std::shared_ptr<Scope>& scope, UnreadRules& unread) {
        for (const Clause& clause : program_->module) {
            const std::string_view name = clause.signature.name;
            if (clause.kind != Clause::Kind::Def || !clause.signature.parameters.empty() ||
                !name.starts_with("pattern_") || !toInteger(name.substr(name.find('_') + 1)))
                continue;
            Function function;
            function.name = name;
            function.body = &clause.body;
            function.closure = scope;
            try {
                file_.patterns.push_back({.name = name,
                                          .pattern = rootPattern(python_.invoke(function, {})),
                                          .line = clause.line});
            } catch (const InputError& error) {
                unread.failed.push_back({{},
                                         error.line(),
                                         fmt::format("{} ({} of line {} is left out)", error.what(),
                                                     name, clause.line)});
            }
        }
    }

    std::optional<Object> call(std::string_view name, Arguments& arguments) {
        if (name == "PatternMatcherPass") {
            file_.sets.push_back(
                {python_.unpack(name, std::move(arguments), {"pass_name", "subsystem"}, 0)[0]
                     .name()});
            return Object(std::make_shared<PassObject>(file_.sets.size() - 1));
        }
        if (name == "config_flag") {
            const Object flag = python_.unpack(name, std::move(arguments), {"name"}, 1)[0];
            return builtin("config." + flag.name(), [flag](Interpreter& python, const Arguments&) {
                return resolve(python, "torch._inductor.config." + flag.name());
            });
        }
        if (name == "register_graph_pattern" || name == "register_lowering_pattern")
            return decorator(name, arguments);
        if (name == "gen_register_replacement" && !arguments.positional.empty()) {
            arguments.keywords.emplace_back("pattern_name", arguments.positional[0]);
            arguments.positional.erase(arguments.positional.begin());
        } else if (name != "register_replacement") {
            return std::nullopt;
        }
        return registerReplacement(
            python_.unpack(name, std::move(arguments),
                           {"search_fn", "replace_fn", "example_inputs", "trace_fn", "pass_dicts",
                            "extra_check", "scalar_workaround", "exclusive_arg_names",
                            "search_fn_pattern", "skip_duplicates", "pattern_name"},
                           5));
    }

    Object decorator(std::string_view name, Arguments& arguments) {
        // These only tell Inductor's lowering what the handler returns.
        std::erase_if(arguments.keywords, [](const auto& keyword) {
            return keyword.first.text().starts_with("output_metadata_");
        });
        const Items given = python_.unpack(name, std::move(arguments),
                                           {"pattern", "extra_check", "pass_dict", "prepend"}, 1);
        const Pattern pattern = rootPattern(given[0]);
        if (given[2].isNone())
            python_.raise(std::string(name) + "() needs the argument 'pass_dict'");
        const bool lowering = name == "register_lowering_pattern";
        // It may be called again from a rule, when this reader is gone, so it checks who calls.
        return builtin(
            std::string(name), [this, owner = &python_, given, pattern, lowering,
                                line = python_.line()](Interpreter& python, Arguments handlers) {
                if (&python != owner) python.fail("a rule cannot register rules");
                Object handler = python.unpack("decorator", std::move(handlers), {"handler"}, 1)[0];
                const Registration registration{program_, functionIn(handler).name, line, pattern,
                                                given[1]};
                add(lowering ? loweringRule(registration) : graphRule(registration, handler),
                    given[2], python.isTrue(given[3]));
                return handler;
            });
    }

    Object registerReplacement(const Items& given) {
        const Function& search = functionIn(given[0]);
        Replacement replacement{.search = given[0],
                                .replace = given[1],
                                .how = {.ignoreConstants = true},
                                .precompiled = !given[8].isNone(),
                                .joint = given[3].name().ends_with("joint_fwd_bwd")};
        if (!replacement.joint && !given[3].name().ends_with("fwd_only"))
            python_.fail("the tracer must be fwd_only or joint_fwd_bwd");
        if (replacement.joint && !replacement.precompiled)
            python_.fail(
                "tracing a joint pattern needs autograd; give search_fn_pattern, or use the "
                "graphs that joint_fwd_bwd prints as the pattern file");
        for (const Object& name : given[7].items())
            replacement.how.exclusive.emplace_back(name.name());
        readExamples(search, python_.iterate(given[2]), given[6], replacement);

        Registration registration{program_,
                                  given[10].isNone() ? Name(search.name) : Name(given[10].name()),
                                  python_.line(),
                                  {},
                                  given[5]};
        if (replacement.precompiled) {
            registration.pattern = rootPattern(given[8]);
        } else {
            const Graph traced =
                traceFunction(python_, given[0], replacement.examples, Trace::Purpose::Search);
            registration.pattern = patternOf(traced, replacement.how);
            if (isDuplicate(patternOf(traced, {}), given[4])) {
                if (!python_.isTrue(given[9]))
                    python_.raise(
                        "this pattern is registered already; PyTorch refuses a duplicate");
                return Object::boolean(false);
            }
        }
        requireAllCaptured(*registration.pattern, replacement.examples);
        try {
            traceFunction(python_, given[1], replacement.examples, Trace::Purpose::Replacement);
        } catch (const Raised&) {  // NOLINT(bugprone-empty-catch)
            // Only what we do not support is an error now. PyTorch never runs it on the examples.
        }
        add(replacementRule(registration, replacement), given[4], false);
        return Object::boolean(true);
    }

    void readExamples(const Function& search, const Items& inputs, const Object& scalars,
                      Replacement& into) const {
        for (std::size_t i = 0; i + 1 < scalars.items().size(); i += 2)
            into.how.scalars.emplace_back(scalars.items()[i].name(),
                                          scalars.items()[i + 1].argument());
        std::size_t next = 0;
        for (const Function::Parameter& parameter : search.parameters) {
            const auto scalar = std::ranges::find(into.how.scalars, Name(parameter.name),
                                                  &std::pair<Name, Argument>::first);
            const bool isScalar = scalar != into.how.scalars.end();
            if (!isScalar && next == inputs.size())
                python_.raise(fmt::format("there is no example input for '{}'", parameter.name));
            into.examples.emplace_back(
                parameter.name, isScalar ? Object::constant(scalar->second) : inputs[next++]);
        }
    }

    void requireAllCaptured(const PatternExpr& pattern,
                            const std::vector<Example>& examples) const {
        const auto parts = partsOf(pattern);
        for (const Example& example : examples)
            for (const auto& [name, value] : leavesOf(example))
                if (std::ranges::count(parts, Name(name), &PatternExpr::name) == 0)
                    python_.raise(fmt::format(
                        "the pattern never captures '{}', so PyTorch would fail at its first "
                        "match{}",
                        name,
                        value.isTensor() ? ""
                                         : "; a number needs its own value in scalar_workaround"));
    }

    Pattern patternOf(const Graph& traced, const Generalization& how) const {
        try {
            return patternOfGraph(traced, how);
        } catch (const std::invalid_argument& error) {
            python_.raise(error.what());
        }
    }

    bool isDuplicate(Pattern exact, const Object& passes) {
        python_.spend(traced_.size());
        const bool seen = std::ranges::any_of(traced_, [&](const auto& earlier) {
            return earlier.second.equals(passes) && equalPatterns(*earlier.first, *exact);
        });
        traced_.emplace_back(std::move(exact), passes);
        return seen;
    }

    const Function& functionIn(const Object& object) const {
        if (!object.as<Function>()) python_.fail(object.repr() + " is not a function of this file");
        return *object.as<Function>();
    }

    Pattern rootPattern(const Object& object) const {
        const auto* made = object.as<PatternObject>();
        if (!made || !made->pattern->head().isCall())
            python_.raise(object.repr() + " is not the pattern of a call");
        return made->pattern;
    }

    void add(const Rule& rule, const Object& passes, bool prepend) {
        for (const Object& pass : passes.isSequence() ? passes.items() : Items{passes}) {
            python_.spend(Interpreter::kMaxSteps / 10'000);
            auto& rules = setFor(pass).rules;
            rules.insert(prepend ? rules.begin() : rules.end(), rule);
        }
    }

    /// A pass that the file imports, such as Inductor's own, is known by its name.
    RuleSet& setFor(const Object& pass) {
        if (const auto* own = pass.as<PassObject>()) return file_.sets[own->set];
        if (pass.kind() != Object::Kind::Symbol)
            python_.raise(pass.repr() + " is not a PatternMatcherPass");
        const Name name = pass.name().substr(pass.name().rfind('.') + 1);
        const auto found = std::ranges::find(file_.sets, name, &RuleSet::name);
        return found != file_.sets.end() ? *found : file_.sets.emplace_back(RuleSet{name});
    }

    std::shared_ptr<RuleFile> program_;
    Interpreter& python_;
    PatternFile file_;
    std::vector<std::pair<Pattern, Object>> traced_;
};

}  // namespace
}  // namespace python

PatternFile readPatternFile(std::string text, UnreadRules& unread) {
    text = cleanText(std::move(text));
    if (text.size() > kMaxPatternFileBytes)
        throw InputError(
            1, fmt::format("a pattern file may have {} MiB at most", kMaxPatternFileBytes >> 20));
    if (contains(text, "def forward(") && !contains(text, "CallFunction") &&
        !contains(text, "register_replacement") && !contains(text, "pattern_matcher"))
        return readPrintedRules(text);
    const bool imports = contains(text, "import ");
    PatternFile file = python::FileReader(std::move(text)).read(unread);
    const bool isEmpty = file.sets.empty() && file.patterns.empty();
    unread.needsRunning =
        !unread.failed.empty() || !unread.unreached.empty() || (isEmpty && imports);
    if (isEmpty && !unread.failed.empty())
        throw InputError(unread.failed[0].line, unread.failed[0].cause);
    return file;
}

PatternFile readPatternFile(std::string text) {
    UnreadRules unread;
    PatternFile file = readPatternFile(std::move(text), unread);
    if (!unread.failed.empty()) throw InputError(unread.failed[0].line, unread.failed[0].cause);
    return file;
}

}  // namespace fxlens
