#include <QDir>
#include <QStandardPaths>

#include "kernels/generate/HostSource.h"
#include "kernels/profile/Profiler.h"
#include "kernels/runtime/KernelCache.h"
#include "kernels/runtime/MachineCode.h"
#include "tests/core/gemm/problem/Products.h"
#include "tests/support/Checks.h"
#include "tests/support/Programs.h"
#include "tests/support/Properties.h"

namespace fxlens::test {
namespace {

GemmProblem after(const std::string& call, const std::string& capture = "bf16[256]") {
    return problemOf(flexGemm({"x: \"bf16[64, 256]\" = aten.add.Tensor(mm, c)",
                               "secret: \"bf16[64, 256]\" = aten." + call, "return secret"},
                              capture));
}

GemmProblem quantizing() {
    return problemOf(flexGemm(
        {"x: \"bf16[64, 256]\" = aten.add.Tensor(mm, c)",
         "groups: \"bf16[64, 2, 128]\" = aten.view.default(x, [64, 2, 128])",
         "top: \"bf16[64, 2, 1]\" = aten.amax.default(groups, [-1], True)",
         "y: \"bf16[64, 2, 128]\" = aten.div.Tensor(groups, top)",
         "z: \"f8e4m3fn[64, 2, 128]\" = aten._to_copy.default(y, dtype = torch.float8_e4m3fn)",
         "return (z, top)"},
        "bf16[64, 256]"));
}

/// A gate in halves, with the sums of its gradient's rows.
GemmProblem inHalves() {
    return problemOf(flexGemm({"g: \"bf16[64, 128]\" = aten.slice.Tensor(mm, 1, 0, 128)",
                               "u: \"bf16[64, 128]\" = aten.slice.Tensor(mm, 1, 128, 256)",
                               "y: \"bf16[64, 128]\" = aten.mul.Tensor(g, u)",
                               "rows: \"bf16[4, 16, 256]\" = aten.view.default(mm, [4, 16, 256])",
                               "sums: \"bf16[4, 256]\" = aten.sum.dim_IntList(rows, [1])",
                               "return (y, mm, sums)"}));
}

/// RoPE on two sequences, with each head stored twice.
GemmProblem rotating() {
    return problemOf(flexGemm(
        {"x: \"bf16[2, 32, 2, 1, 128]\" = aten.view.default(mm, [2, 32, 2, 1, 128])",
         "low: \"bf16[2, 32, 2, 1, 64]\" = aten.slice.Tensor(x, 4, 0, 64)",
         "high: \"bf16[2, 32, 2, 1, 64]\" = aten.slice.Tensor(x, 4, 64, 128)",
         "turned: \"bf16[2, 32, 2, 1, 128]\" = aten.cat.default([high, low], 4)",
         "y: \"bf16[2, 32, 2, 1, 128]\" = aten.addcmul.default(x, turned, c)",
         "z: \"bf16[2, 32, 2, 2, 128]\" = aten.expand.default(y, [2, 32, 2, 2, 128])", "return z"},
        "bf16[32, 1, 1, 128]"));
}

}  // namespace

/// What can be tested without a card. tests/gpu has the rest.
class KernelTest : public QObject {
    Q_OBJECT

    Scratch cache_;

private slots:
    void initTestCase() { qputenv("XDG_CACHE_HOME", cache_.path("").c_str()); }

    void everyShapeHasConfigurationsThatFit() {
        GemmProblem problem = quantizing();
        QVERIFY(holds([&] {
            const auto size = [] {
                return 1 + (*rc::gen::resize(100, rc::gen::inRange(0, 1 << 16)) >>
                            *rc::gen::inRange(0, 16));
            };
            problem.m = size();
            problem.n = 128LL * size();
            problem.k = size();
            const Target target = Target::named(*rc::gen::element("sm_90a", "sm_86"));
            const auto configs = candidateConfigs(problem, target);
            RC_ASSERT(!configs.empty());
            for (const KernelConfig& config : configs) {
                RC_ASSERT(config.sharedBytes() <= (target.portable ? 99 : 227) * 1024);
                RC_ASSERT(config.tileN % 128 == 0);
                if (config.splits > 1)
                    RC_ASSERT(config.jobs(problem) <= target.resident(config.cluster()));
            }
        }));
    }

    void everyPartOfATileHasABlockThatFinishesIt() {
        GemmProblem problem = after("relu.default(x)", "bf16[64, 256]");
        QVERIFY(holds([&] {
            problem.m = *rc::gen::resize(100, rc::gen::inRange(1, 600));
            problem.n = 8LL * *rc::gen::resize(100, rc::gen::inRange(1, 300));
            problem.k = *rc::gen::element(64, 1000, 16384);
            for (const KernelConfig& config : candidateConfigs(problem, {})) {
                RC_ASSERT(config.tileN % config.partN == 0);
                RC_ASSERT(config.partN * config.splits >= config.tileN);
                RC_ASSERT(config.partN % (config.swapped ? config.boxLines() : 16) == 0);
                RC_ASSERT(config.ahead <= config.chunks());
                RC_ASSERT(config.ahead > 0 || !config.swapped);
            }
        }));
    }

    void operandsAreSwappedToFitAnAwkwardM() {
        GemmProblem problem = after("relu.default(x)");
        problem.m = 712;
        problem.n = 11008;
        problem.k = 4096;
        const KernelConfig config = candidateConfigs(problem, {})[0];
        VERIFY_CONTAINS(config.text(), "swapped");
        QCOMPARE(config.clustersAlongN(problem) * config.clusterN * config.tileN, 720);
        VERIFY_CONTAINS(fusedSource(problem, config, MathMode::Fine), "M = 11008, N = 712");
        QCOMPARE(tensorBoxes(problem, config)[0].value().index, std::size_t{1});
    }

    void onlyAPointwiseEpilogueOn16BitsCanBeSwapped() {
        for (const char* capture : {"bf16[256]", "bf16[64, 1]", "bf16[64, 256]", "bf16[]"})
            QVERIFY2(canSwapOperands(after("silu.default(x)", capture)), capture);
        QVERIFY(!canSwapOperands(quantizing()));
        const auto onPairs = [](const std::string& call) {
            return problemOf(
                flexGemm({"pairs: \"bf16[64, 128, 2]\" = aten.view.default(mm, [64, 128, 2])",
                          "top: \"bf16[64, 128, 1]\" = aten.amax.default(pairs, [-1], True)",
                          "y: \"bf16[64, 128, 2]\" = aten." + call, "return y"}));
        };
        QVERIFY(canSwapOperands(onPairs("tanh.default(pairs)")));
        QVERIFY(!canSwapOperands(onPairs("sub.Tensor(pairs, top)")));
        QVERIFY(!canSwapOperands(problemOf(
            flexGemm({"y: \"f32[64, 256]\" = aten._to_copy.default(mm, dtype = torch.float32)",
                      "return y"}))));
    }

    void bandsAreOfEqualHeight() {
        GemmProblem problem = after("relu.default(x)");
        const auto bandFor = [&](std::int64_t tiles) {
            problem.m = 128 * tiles;
            return fitted({.tileM = 128, .tileN = 256}, problem).band;
        };
        QCOMPARE(bandFor(19), 19);
        QCOMPARE(bandFor(34), 17);
    }

    void aLongThinProductSplitsK() {
        GemmProblem problem = after("relu.default(x)");
        problem.k = 16384;
        QVERIFY(candidateConfigs(problem, {})[0].splits > 1);
    }

    void noTextOfTheFileReachesTheSource() {
        const GemmProblem problem = after("relu.default(x)");
        const std::string source =
            fusedSource(problem, candidateConfigs(problem, {})[0], MathMode::Fine);
        VERIFY_CONTAINS(source, "maximum(v0, 0.0f)");
        QVERIFY(!contains(source, "secret"));
    }

    void theLibrarysEpilogueIsToldByItsValues() {
        COMPARE_TEXT(libraryEpilogueOf(after("clamp_min.default(x, 0)")).value().text(),
                     "bias + ReLU");
        COMPARE_TEXT(libraryEpilogueOf(problemOf(sampleGraph("mlp_flex_gemm"))).value().text(),
                     "bias + tanh GELU");
        QVERIFY(!libraryEpilogueOf(after("clamp.default(x, 0, 100)")));
        QVERIFY(!libraryEpilogueOf(after("relu.default(x)", "bf16[64, 1]")));
    }

    void bothKernelsCompileAndThenComeFromTheCache() {
        try {
            for (const char* architecture : {"sm_90a", "sm_80"}) {
                const auto compile = [&] {
                    return compileDefault(quantizing(), Target::named(architecture), MathMode::Fine)
                        .cubin;
                };
                const Cubin cold = compile();
                COMPARE_TEXT(cold.flaw, "");
                QVERIFY(!cold.cached && cold.registers > 0);
                QVERIFY(compile().cached && compile().image == cold.image);
                QVERIFY(compileCuda(supportSource(quantizing(), Target::named(architecture),
                                                  MathMode::Fine),
                                    Target::named(architecture))
                            .registers > 0);
            }
        } catch (const NoGpu&) {
            QSKIP("it needs the CUDA toolkit");
        }
    }

    void whatTransformersNeedCompilesWithoutAFlaw() {
        GemmProblem dynamic = rotating();
        dynamic.runtimeM = true;
        const Target hopper, ampere = Target::named("sm_80");
        try {
            for (const GemmProblem& problem : {inHalves(), dynamic}) {
                COMPARE_TEXT(compileDefault(problem, hopper, MathMode::Fine).cubin.flaw, "");
                QVERIFY(
                    compileCuda(supportSource(problem, hopper, MathMode::Fine), hopper).registers >
                    0);
            }
            COMPARE_TEXT(compileDefault(inHalves(), ampere, MathMode::Fine).cubin.flaw, "");
        } catch (const NoGpu&) {
            QSKIP("it needs the CUDA toolkit");
        }
    }

    void passesAndAssemblyCompileWithoutAFlaw() {
        const auto with = [](const std::string& code) {
            return problemOf(
                flexGemm({"rows: \"bf16[2, 32, 256]\" = aten.view.default(mm, [2, 32, 256])",
                          "top: \"bf16[2, 256]\" = aten.amax.default(rows, [1])",
                          "scale: \"f8e8m0fnu[2, 256]\" = "
                          "torch.ops.higher_order.inline_asm_elementwise(top, "
                          "asm_str = '" +
                              code + "', constraints = '=h,r', dtype = torch.float8_e8m0fnu)",
                          "taken: \"bf16[64, 1]\" = aten.gather.default(mm, 1, c)",
                          "total: \"bf16[]\" = aten.sum.default(taken)", "return (scale, total)"},
                         "i64[64, 1]"));
        };
        const GemmProblem problem = with("cvt.rp.satfinite.ue8m0x2.f32 $0, 0.0, $1;");
        VERIFY_CONTAINS(hostSource(problem, candidateConfigs(problem, {})[0]), "RESULT_COUNT = 2");
        try {
            COMPARE_TEXT(compileDefault(problem, {}, MathMode::Fine).cubin.flaw, "");
            QVERIFY(compileCuda(supportSource(problem, {}, MathMode::Fine), {}).registers > 0);
            VERIFY_CONTAINS(errorOf([&] { requireAssembles(with("add.f32 $0, $1;"), {}); }),
                            "12: cannot fuse 'scale': its assembly is not valid for sm_90a: "
                            "Arguments mismatch");
        } catch (const NoGpu&) {
            QSKIP("it needs the CUDA toolkit");
        }
    }

    void blockScalesAndGroupsCompileWithoutAFlaw() {
        const Target ada = Target::named("sm_89");
        const GemmProblem scaled = problemAround(withProduct(kBlockScaled, kScaledCall));
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument,
                                 candidateConfigs(scaled, Target::named("sm_86")));
        try {
            for (const GemmProblem& problem :
                 {scaled, problemAround(withProduct(kExperts, kGroupedCall))})
                for (const Target& target : {Target(), ada})
                    COMPARE_TEXT(compileDefault(problem, target, MathMode::Fine).cubin.flaw, "");
        } catch (const NoGpu&) {
            QSKIP("it needs the CUDA toolkit");
        }
    }

    void aKernelOfGroupsServesAnyOffsets() {
        GemmProblem problem = problemAround(withProduct(kExperts, kGroupedCall));
        const Target ampere = Target::named("sm_80");
        const KernelConfig config = candidateConfigs(problem, ampere)[0];
        const std::string source = fusedSource(problem, config, MathMode::Fine);
        const std::int64_t blocks = blocksOf(problem, config, ampere);
        problem.groups = {problem.auxiliaries().at(0), {1, 1, 1, 1, 1, 315}};
        QVERIFY(fusedSource(problem, fitted(config, problem), MathMode::Fine) == source);
        QCOMPARE(blocksOf(problem, config, ampere), blocks);
        QVERIFY(config.jobs(problem) <= blocks);
        for (const KernelConfig& each : candidateConfigs(problem, {}))
            QVERIFY(each.splits == 1 && !each.swapped);
    }

    void aRuntimeMLeavesNoSizeOfItsOwnInTheKernel() {
        GemmProblem problem = rotating();
        QVERIFY(problem.isStageable(problem.captures.at(0)));
        problem.runtimeM = true;
        problem.m = 8;
        QVERIFY(!problem.isStageable(problem.captures.at(0)));
        for (const KernelConfig& config : candidateConfigs(problem, {})) {
            QVERIFY(config.splits == 1 && !config.swapped && config.linesA == config.tileM);
            QCOMPARE(blocksOf(problem, config, {}),
                     Target().resident(config.cluster()) * config.cluster());
        }
    }

    void aSwappedKernelThatSplitsKCompilesWithoutAFlaw() {
        const GemmProblem problem = after("silu.default(x)", "bf16[64, 256]");
        const KernelConfig config =
            fitted({.tileM = 128, .tileN = 72, .swapped = true, .splits = 3, .ahead = 1}, problem);
        try {
            COMPARE_TEXT(compileCuda(fusedSource(problem, config, MathMode::Fine), {}).flaw, "");
        } catch (const NoGpu&) {
            QSKIP("it needs the CUDA toolkit");
        }
    }

    void eachKindOfKernelHasASoundBuildWithTimers() {
        using enum KernelConfig::Kind;
        const GemmProblem plain = after("relu.default(x)");
        const std::vector<std::pair<GemmProblem, KernelConfig>> kinds{
            {plain, {PingPong, 64, 64}},
            {plain, {.tileN = 64, .splits = 2}},
            {problemAround(withProduct(kBlockScaled, kScaledCall)), {Cooperative, 128, 64}},
            {problemAround(withProduct(kExperts, kGroupedCall)), {Portable, 64, 64}}};
        try {
            for (const auto& [problem, shape] : kinds) {
                const KernelConfig config = fitted(shape, problem);
                QVERIFY(!contains(fusedSource(problem, config, MathMode::Fine), "%clock"));
                const std::string source = timedSource(problem, config, MathMode::Fine);
                VERIFY_CONTAINS(source, "%clock");
                COMPARE_TEXT(compileCuda(source, {}).flaw, "");
            }
        } catch (const NoGpu&) {
            QSKIP("it needs the CUDA toolkit");
        }
    }

    void theRegistersOfConsumersAreReadFromTheCode() {
        using enum KernelConfig::Kind;
        const GemmProblem problem = after("relu.default(x)");
        const auto compiled = [&](const KernelConfig& config) {
            return compileCuda(fusedSource(problem, fitted(config, problem), MathMode::Fine), {});
        };
        try {
            // Without setmaxnreg, the assembler's own count is the true one.
            for (const int width : {64, 128}) {
                const Cubin portable = compiled({Portable, 64, width});
                QCOMPARE(registersInCode(portable.image), portable.registers);
            }
            const Cubin narrow = compiled({Cooperative, 128, 64});
            const Cubin wide = compiled({Cooperative, 256, 192});
            QCOMPARE(narrow.registers, wide.registers);
            QVERIFY(registersInCode(narrow.image) > 32 && registersInCode(narrow.image) < 128);
            QVERIFY(registersInCode(wide.image) > 192 && registersInCode(wide.image) <= 240);
            for (const std::size_t kept : {0UL, 70UL, wide.image.size() / 2})
                QCOMPARE(registersInCode(wide.image.substr(0, kept)), 0);
        } catch (const NoGpu&) {
            QSKIP("it needs the CUDA toolkit");
        }
    }

    void theAssemblersRemarksRankKernels() {
        const auto reported = [](const std::string& remark, int spilled) {
            return readAssemblerLog(
                fmt::format("{}\n    0 bytes stack frame, {} bytes spill stores\nptxas info : Used "
                            "168 registers",
                            remark, spilled));
        };
        const std::vector ranked{
            reported("", 0), reported("(C7508) 'setmaxnreg' ignored", 0), reported("", 8),
            reported("", 400), reported("(C7515) wgmma.mma_async instructions are serialized", 4)};
        for (std::size_t i = 1; i < ranked.size(); ++i)
            QVERIFY(isLessFlawed(ranked[i - 1], ranked[i]) &&
                    !isLessFlawed(ranked[i], ranked[i - 1]));
        COMPARE_TEXT(ranked.back().flaw, "its wgmma is serialised and it spills 4 bytes");
    }

    void withNoSoundCandidateTheLeastFlawedIsTaken() {
        const GemmProblem problem = after("relu.default(x)");
        std::vector<KernelConfig> configs;
        try {
            // The cache stands in for a compiler that makes all three spill.
            for (const int spilled : {64, 8, 32}) {
                configs.push_back(
                    fitted({.tileN = 64 * static_cast<int>(configs.size() + 1)}, problem));
                kernel_cache::keep(nvrtcVersionFor({}) + " sm_90a\n" +
                                       fusedSource(problem, configs.back(), MathMode::Exact),
                                   {.spillBytes = spilled, .flaw = "it spills"});
            }
        } catch (const NoGpu&) {
            QSKIP("it needs the CUDA toolkit");
        }
        Compiling unneeded;
        QCOMPARE(
            compileFirstSound(problem, {}, configs, MathMode::Exact, unneeded).cubin.spillBytes, 8);
    }

    void anExportTakesUnalignedOperandsAndRefusesBadPointers() {
        if (QStandardPaths::findExecutable("nvcc").isEmpty()) QSKIP("it needs nvcc");
        GemmProblem problem = after("relu.default(x)");
        problem.a.view.stride[1] = 33;
        const KernelConfig config = fitted({KernelConfig::Kind::Portable, 64, 64}, problem);
        const std::string host = hostSource(problem, config);
        VERIFY_CONTAINS(host, "a: bf16[1, 64, 32] with strides [0, 33, 1]");
        // These calls are refused before anything is read, so any numbers do for addresses.
        const std::string source =
            cache_.write("export.cu", fusedSource(problem, config, MathMode::Fine) + host + R"(
#include <cstdio>
void call(long a, long b, long capture, long result, long workspace) {
    const void* captures[] = {(void*)capture};
    void* results[] = {(void*)result};
    const cudaError_t error = check_arguments((void*)a, (void*)b, captures, results, (void*)workspace);
    if (error && launch_fused_gemm((void*)a, (void*)b, captures, results, (void*)workspace, 0) != error) return;
    printf(" %s", cudaGetErrorName(error) + 4);
}
int main() {
    printf("%lu", fused_gemm_workspace_bytes());
    call(0x10002, 0x20000, 0x20000, 0x24000, 0x50000);
    call(0x10000, 0x20002, 0x30000, 0x40000, 0x50000);
    call(0x10000, 0x20000, 0x30000, 0x40008, 0x50000);
    call(0x10000, 0x20000, 0x30000, 0x23FF0, 0x50000);
    call(0x10000, 0x20000, 0x30000, 0x40000, 0x47FF0);
    call(0x10000, 0x20000, 0x30000, 0x40000, 0);
})");
        const QString program = shown(cache_.path("export"));
        QCOMPARE(QProcess::execute(
                     "nvcc", {"-std=c++17", "-w", "-arch=sm_80", shown(source), "-o", program}),
                 0);
        QProcess process;
        process.start(program, QStringList());
        QVERIFY(process.waitForFinished());
        QCOMPARE(process.readAll(),
                 "8192 Success ErrorMisalignedAddress ErrorMisalignedAddress "
                 "ErrorInvalidValue ErrorInvalidValue ErrorInvalidValue");
    }

    void aDamagedCacheEntryIsAMiss() {
        kernel_cache::keep("key", {.image = "image"});
        COMPARE_TEXT(kernel_cache::find("key").value().image, "image");
        for (const QFileInfo& entry :
             QDir(shown(cache_.path("fxlens/kernels"))).entryInfoList(QDir::Files))
            QVERIFY(QFile::resize(entry.filePath(), entry.size() - 1));
        QVERIFY(!kernel_cache::find("key"));
    }

    void safetensorsRoundTripAndRefuseACutFile() {
        const std::string file = printSafetensors({{"x", {DType::Float8E4M3Fn, {2, 2}, "abcd"}}});
        COMPARE_TEXT(parseSafetensors(file).at("x").bytes, "abcd");
        VERIFY_CONTAINS(errorOf([&] { parseSafetensors(file.substr(0, file.size() - 1)); }),
                        "cut off");
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::KernelTest)
#include "KernelTest.moc"
