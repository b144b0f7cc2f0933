#pragma once

#include <string>
#include <vector>

namespace fxlens {

/// The PTX of an `inline_asm_elementwise`, taken apart. It is straight-line arithmetic on its
/// operands and its own registers: it has no memory, branch, special register or other thread.
struct Assembly {
    struct Statement {
        std::string guard;   ///< "@!r3", or empty.
        std::string opcode;  ///< "cvt.rn.bf16.f32"
        /// No name in them is the file's. $N is called `opN`, and `locals[N]` is called `rN`.
        std::vector<std::string> operands;
    };

    /// Throws std::invalid_argument with a clause, for any text that might do more.
    static Assembly parse(std::string_view text, std::string_view constraints);

    std::string node, text;
    int line = 0;                     ///< Of the node.
    std::string registers;            ///< For each operand, one of the letters h, r, f and l.
    std::size_t results = 0;          ///< The first this many operands.
    std::vector<std::string> locals;  ///< The type of each: "b32".
    std::vector<Statement> statements;
};

}  // namespace fxlens
