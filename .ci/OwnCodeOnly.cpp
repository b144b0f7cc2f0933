// A plugin for clang-tidy, whose checks otherwise spend most of their time on system headers, only
// for the findings to be dropped.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

class Narrower : public clang::ASTConsumer {
    void HandleTranslationUnit(clang::ASTContext& context) override {
        const clang::SourceManager& sources = context.getSourceManager();
        std::vector<clang::Decl*> ours;
        for (clang::Decl* each : context.getTranslationUnitDecl()->noload_decls()) {
            const clang::SourceLocation place = sources.getExpansionLoc(each->getLocation());
            if (place.isValid() && !sources.isInSystemHeader(place)) ours.push_back(each);
        }
        context.setTraversalScope(ours);
    }
};

class OwnCodeOnly : public clang::PluginASTAction {
    std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance&,
                                                          llvm::StringRef) override {
        return std::make_unique<Narrower>();
    }
    bool ParseArgs(const clang::CompilerInstance&, const std::vector<std::string>&) override {
        return true;
    }
    ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<OwnCodeOnly> kPlugin("own-code-only",
                                                              "skips system headers");

}  // namespace
