#include "core/gemm/problem/Assembly.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <ranges>
#include <stdexcept>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxBytes = 16'384, kMaxOperands = 64, kMaxLocals = 256;
constexpr std::string_view kArithmetic =
    "abs add and bfe bfi bfind bmsk brev clz cnot copysign cos cvt div dp2a dp4a ex2 fma fns lg2 "
    "lop3 mad mad24 max min mov mul mul24 neg not or popc prmt rcp rem rsqrt sad selp set setp shf "
    "shl shr sin slct sqrt sub szext tanh testp xor";
constexpr std::string_view kRegisterTypes =
    ".pred .b8 .b16 .b32 .b64 .u8 .u16 .u32 .u64 .s8 .s16 .s32 .s64 .f16 .f16x2 .f32 .f64";

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> why, Arguments&&... arguments) {
    throw std::invalid_argument(fmt::format(why, std::forward<Arguments>(arguments)...));
}

bool isAmong(std::string_view word, std::string_view words) {
    return std::ranges::count(split(words, ' '), word) > 0;
}

bool isMadeOf(std::string_view word, std::string_view characters) {
    return word.find_first_not_of(characters) == std::string_view::npos;
}

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isOfWord(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("_$%.", {&c, 1});
}

/// Words and single other characters, without the comments.
std::vector<std::string_view> tokensOf(std::string_view text) {
    std::vector<std::string_view> tokens;
    while (!text.empty()) {
        std::size_t length = 1;
        if (text.starts_with("//")) {
            length = std::min(text.find('\n'), text.size());
        } else if (text.starts_with("/*")) {
            length = std::min(text.find("*/", 2), text.size() - 2) + 2;
        } else if (std::isspace(static_cast<unsigned char>(text[0])) == 0) {
            while (isOfWord(text[0]) && length < text.size() && isOfWord(text[length])) ++length;
            tokens.push_back(text.substr(0, length));
        }
        text.remove_prefix(length);
    }
    return tokens;
}

class AssemblyParser {
public:
    explicit AssemblyParser(Assembly& assembly)
        : assembly_(assembly), tokens_(tokensOf(assembly.text)) {}

    void parse() && {
        while (at_ < tokens_.size()) {
            if (accept("{"))
                scopes_.emplace_back();
            else if (scopes_.size() > 1 && accept("}"))
                scopes_.pop_back();
            else if (accept(".reg"))
                declaration();
            else if (!accept(";"))
                statement();
        }
        if (scopes_.size() > 1) refuse("its assembly lacks a '}}'");
    }

private:
    std::string_view next() {
        if (at_ == tokens_.size()) refuse("its assembly lacks a ';' at the end");
        return tokens_[at_++];
    }

    bool accept(std::string_view token) {
        const bool found = at_ < tokens_.size() && tokens_[at_] == token;
        at_ += found ? 1 : 0;
        return found;
    }

    void declare(const std::string& name, std::string_view type) {
        if (assembly_.locals.size() == kMaxLocals)
            refuse("its assembly declares more than {} registers", kMaxLocals);
        scopes_.back()[name] = assembly_.locals.size();
        assembly_.locals.emplace_back(type.substr(1));
    }

    void declaration() {
        const std::string_view type = next();
        if (!isAmong(type, kRegisterTypes))
            refuse("its assembly declares a register of the type '{}'", abbreviated(type, 40));
        do {
            const std::string name(next());
            if (!accept("<")) {
                declare(name, type);
                continue;
            }
            const std::int64_t count = toInteger(next()).value_or(0);
            for (std::int64_t i = 0; i < count; ++i) declare(name + std::to_string(i), type);
            accept(">");
        } while (accept(","));
        if (next() != ";") refuse("a declaration in its assembly lacks its ';'");
    }

    /// A number stays as it is, and a register gets its new name.
    std::string renamed(std::string_view word) const {
        if (word == "_" || (isDigit(word[0]) && isMadeOf(word, "0123456789abcdefABCDEFxXU.")))
            return std::string(word);
        if (const auto number = word[0] == '$' ? toInteger(word.substr(1)) : std::nullopt) {
            if (*number >= std::ssize(assembly_.registers))
                refuse("its assembly uses {}, and has only {}", word,
                       counted(assembly_.registers.size(), "constraint"));
            return fmt::format("op{}", *number);
        }
        for (const auto& scope : std::views::reverse(scopes_))
            if (const auto found = scope.find(word); found != scope.end())
                return fmt::format("r{}", found->second);
        refuse("its assembly uses '{}', and may reach only its operands and its own registers",
               abbreviated(word, 40));
    }

    void statement() {
        Assembly::Statement& made = assembly_.statements.emplace_back();
        if (accept("@")) {
            made.guard = accept("!") ? "@!" : "@";
            made.guard += renamed(next());
        }
        made.opcode = next();
        const auto parts = split(made.opcode, '.');
        // The carry flag would outlive the block.
        if (!isAmong(parts[0], kArithmetic) || std::ranges::count(parts, "cc") > 0 ||
            !isMadeOf(made.opcode, "abcdefghijklmnopqrstuvwxyzN0123456789."))
            refuse("its assembly has '{}', and only arithmetic on registers is compiled",
                   abbreviated(made.opcode, 40));
        made.operands.emplace_back();
        bool inVector = false;
        for (std::string_view token = next(); token != ";" || inVector; token = next()) {
            std::string& operand = made.operands.back();
            if (token == "," && !inVector) {
                made.operands.emplace_back();
            } else if (token == (inVector ? "}" : "{") || isAmong(token, ", - + ! |")) {
                inVector = inVector != (token == "{" || token == "}");
                operand += token;
            } else if (!operand.empty() && isOfWord(operand.back()) && isOfWord(token[0])) {
                refuse("its assembly lacks a ',' or ';' before '{}'", abbreviated(token, 40));
            } else {
                operand += renamed(token);
            }
        }
    }

    Assembly& assembly_;
    std::vector<std::string_view> tokens_;
    std::size_t at_ = 0;
    std::vector<std::map<std::string, std::size_t, std::less<>>> scopes_{1};
};

}  // namespace

Assembly Assembly::parse(std::string_view text, std::string_view constraints) {
    if (text.size() > kMaxBytes) refuse("its assembly is over the limit of {} bytes", kMaxBytes);
    Assembly assembly{.text = std::string(text)};
    for (const std::string_view given : split(constraints, ',')) {
        const std::string_view constraint = trimmed(given);
        const std::string_view letter = withoutPrefix(withoutPrefix(constraint, "="), "&");
        if (!isAmong(letter, "h r f l"))
            refuse("its constraint '{}' is none of h, r, f and l", abbreviated(constraint, 40));
        if (constraint.starts_with('=') && assembly.results++ != assembly.registers.size())
            refuse("its constraints must list the results first");
        assembly.registers += letter;
    }
    if (assembly.registers.size() > kMaxOperands)
        refuse("its assembly has more than {} operands", kMaxOperands);
    AssemblyParser(assembly).parse();
    return assembly;
}

}  // namespace fxlens
