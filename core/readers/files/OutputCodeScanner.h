#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/readers/files/Catalog.h"

namespace fxlens {

/// Finds Inductor's generated code in text of any kind: an `output_code.py`, the output of
/// TORCH_LOGS=output_code, or a TORCH_TRACE log. The lines of several processes may be mixed.
class OutputCodeScanner {
public:
    void startFile() { reading_.clear(); }
    void add(const InputFile& input, std::string_view line, int number);
    bool isEmpty() const { return modules_.empty(); }

    /// Gives each module's kernels to the graph that it was generated from, or else to the nearest
    /// one. Call it when all graphs have been found.
    void attachTo(GraphFile& file) const;
    /// For a file without FX graphs: adds the calls of each module as a graph.
    void addCallGraphs(Catalog& catalog) const;

private:
    struct Module {
        InputFile input;
        std::string rank, compileId;  ///< Empty unless its lines say them.
        std::string indent, code, provenance;
        int line = 1;
        bool isBackward = false;
    };

    void start(const InputFile& input, std::string_view line, int number);
    void addProvenance(const InputFile& input, std::string_view json);
    std::string_view provenanceOf(const Module& module) const;

    std::vector<Module> modules_;
    /// The module that each process is in the middle of.
    std::map<std::string, std::size_t, std::less<>> reading_;
    std::map<std::string, std::string, std::less<>> provenanceOfFolder_;
    std::size_t bytes_ = 0;
    bool backwardFollows_ = false;  ///< The line above a module names its graph.
};

}  // namespace fxlens
