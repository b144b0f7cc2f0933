#include <dlfcn.h>

#include <filesystem>

#include "kernels/runtime/CudaLibrary.h"
#include "kernels/runtime/Nvrtc.h"
#include "tests/support/Checks.h"
#include "tests/support/Programs.h"

namespace fxlens::test {

namespace fs = std::filesystem;

class CudaLibraryTest : public QObject {
    Q_OBJECT

    std::unique_ptr<Scratch> scratch_;

    std::string install(const std::string& name) {
        const fs::path file = scratch_->path(name);
        fs::create_directories(file.parent_path());
        fs::copy_file(FXLENS_FAKE_CUDA, file);
        return file;
    }

    static std::string found() { return CudaLibrary::search("fake", "Fake").file(); }

private slots:
    void initTestCase() { QVERIFY(CudaLibrary::open(FXLENS_FAKE_CUDA)); }

    void init() {
        scratch_ = std::make_unique<Scratch>();
        for (const char* name : {"CUDA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "HOME", "PATH"})
            qputenv(name, scratch_->path(name).c_str());
        qunsetenv("FAKE_DRIVER_VERSION");
    }

    void eachPlaceComesBeforeTheNext() {
        VERIFY_CONTAINS(errorOf(found), "Fake was not found");
        fs::create_directory(scratch_->path("PATH"));
        fs::permissions(scratch_->write("PATH/python",
                                        "#!/bin/sh\necho :/none:" + scratch_->path("site") + "\n"),
                        fs::perms::owner_all);
        for (const char* name :
             {"HOME/.local/lib/python3.9/site-packages/nvidia/cublas/lib/libfake.so.12",
              "site/nvidia/cuda_nvrtc/lib/libfake.so.12", "site/nvidia/cu13/lib/libfake.so.13",
              "CONDA_PREFIX/lib/libfake.so.13",
              "CONDA_PREFIX/lib/python3.12/site-packages/nvidia/cublas/lib/libfake.so.12",
              "VIRTUAL_ENV/lib/python3.13t/site-packages/nvidia/cu13/lib/libfake.so.13",
              "CUDA_HOME/lib/libfake.so.13", "CUDA_HOME/lib64/libfake.so.12"}) {
            const std::string file = install(name);
            COMPARE_TEXT(found(), file);
        }
    }

    void aVersionThatTheDriverCannotRunIsPassedOver() {
        const std::string newer = install("CUDA_HOME/lib/libfake.so.13");
        qputenv("FAKE_DRIVER_VERSION", "12020");
        VERIFY_CONTAINS(errorOf(found),
                        "Fake 13 needs a newer driver, as this one runs CUDA 12 at most (" + newer);
        const std::string older = install("CONDA_PREFIX/lib/libfake.so.12");
        COMPARE_TEXT(found(), older);
        qputenv("FAKE_DRIVER_VERSION", "13000");
        COMPARE_TEXT(found(), newer);
        qputenv("FAKE_DRIVER_VERSION", "11080");
        VERIFY_CONTAINS(errorOf(found), "driver runs CUDA 11 at most");
    }

    void aLibraryThatWillNotDoGivesWayToTheNext() {
        const std::string first = install("CUDA_HOME/lib/libfake.so.13");
        const std::string second = install("CONDA_PREFIX/lib/libfake.so.13");
        const auto objection = [&](const CudaLibrary& library) {
            return library.file() == first ? "too old" : "";
        };
        COMPARE_TEXT(CudaLibrary::search("fake", "Fake", objection).file().string(), second);
    }

    void nvrtcComesFromCudaHomeWithItsBuiltins() {
        install("CUDA_HOME/lib/libnvrtc.so.13");
        const std::string builtins = install("CUDA_HOME/lib/libnvrtc-builtins.so.13.7");
        COMPARE_TEXT(nvrtcVersionFor({}), "13.7");
        QVERIFY(dlopen(builtins.c_str(), RTLD_NOW | RTLD_NOLOAD));
    }

    void anNvrtcThatIsTooOldForTheCardIsNamed() {
        const std::string file = install("CUDA_HOME/lib/libnvrtc.so.13");
        VERIFY_CONTAINS(
            errorOf([] { nvrtcVersionFor(Target::named("sm_990")); }),
            "NVRTC 13.7 is too old for sm_990, as it knows no card after sm_90 (" + file);
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::CudaLibraryTest)
#include "CudaLibraryTest.moc"
