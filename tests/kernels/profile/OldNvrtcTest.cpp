#include "kernels/profile/Compiling.h"
#include "tests/core/gemm/problem/Epilogues.h"
#include "tests/support/Checks.h"
#include "tests/support/Programs.h"

namespace fxlens::test {

/// Under the NVRTC that PyTorch for CUDA 12 brings. A process keeps the first NVRTC that it finds,
/// so this is a program of its own.
class OldNvrtcTest : public QObject {
    Q_OBJECT

    Scratch cache_;

private slots:
    void initTestCase() {
        if (qEnvironmentVariableIsEmpty("FXLENS_OLD_NVRTC"))
            QSKIP("it needs FXLENS_OLD_NVRTC, a virtual environment with nvidia-cuda-nvrtc-cu12");
        qputenv("XDG_CACHE_HOME", cache_.path("").c_str());
        qputenv("VIRTUAL_ENV", qgetenv("FXLENS_OLD_NVRTC"));
        qunsetenv("CUDA_HOME");
        QVERIFY(nvrtcVersionFor({}).starts_with("12."));
    }

    void eachKindOfKernelCompilesWithoutAFlaw() {
        using enum KernelConfig::Kind;
        GemmProblem problem =
            problemOf(flexGemm({"x: \"bf16[64, 256]\" = aten.add.Tensor(mm, c)",
                                "y: \"bf16[64, 256]\" = aten.silu.default(x)", "return y"}));
        problem.m = problem.k = 4096;
        for (const KernelConfig& shape :
             {KernelConfig{.kind = Cooperative, .tileM = 128, .tileN = 256, .clusterM = 2},
              {.kind = Cooperative, .tileM = 192, .tileN = 128},
              {.kind = PingPong, .tileM = 128, .tileN = 128},
              {.kind = PingPong, .tileM = 64, .tileN = 72, .swapped = true, .splits = 3},
              {.kind = Portable, .tileM = 64, .tileN = 64}}) {
            const KernelConfig config = fitted(shape, problem);
            const Cubin cubin = compileCuda(fusedSource(problem, config, MathMode::Coarse), {});
            QVERIFY2(cubin.flaw.empty(), (config.text() + ": " + cubin.flaw).c_str());
        }
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::OldNvrtcTest)
#include "OldNvrtcTest.moc"
