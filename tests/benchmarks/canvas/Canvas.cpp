// Times the real window on one file, from the start of the process:
//   fxlens-bench-canvas PATH
// and writes a joint graph of 142 nodes a layer to try it on:
//   fxlens-bench-canvas PATH LAYERS

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <QApplication>
#include <QEventLoop>
#include <QTest>
#include <algorithm>
#include <fstream>

#include "app/window/Appearance.h"
#include "app/window/MainWindow.h"
#include "core/base/Files.h"
#include "core/document/services/Workers.h"
#include "core/ir/print/ReadablePrinter.h"
#include "tests/core/layout/Models.h"
#include "views/canvas/GraphCanvas.h"

namespace fxlens::test {
namespace {

struct Times {
    double wall = 0, cpu = 0;  ///< In milliseconds.
};

double millisecondsOn(clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return 1e3 * static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e6;
}

/// To a tick of the kernel's clock, and never too late.
double launchTime() {
    constexpr int kStartField = 22;
    std::ifstream status("/proc/self/stat");
    std::string field;
    for (int i = 0; i < kStartField; ++i) status >> field;
    return 1e3 * std::stod(field) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

template <class Work>
Times timed(Work work, clockid_t cpu = CLOCK_PROCESS_CPUTIME_ID) {
    const Times start{millisecondsOn(CLOCK_BOOTTIME), millisecondsOn(cpu)};
    work();
    return {millisecondsOn(CLOCK_BOOTTIME) - start.wall, millisecondsOn(cpu) - start.cpu};
}

void report(std::string_view what, std::vector<Times> times) {
    const auto figures = [&](double Times::* clock) {
        std::ranges::sort(times, {}, clock);
        return fmt::format("{:8.1f} {:8.1f}", times[times.size() / 2].*clock, times.back().*clock);
    };
    fmt::print("{:<28}{} {}\n", what, figures(&Times::wall), figures(&Times::cpu));
    std::fflush(stdout);
}

class Bench {
public:
    explicit Bench(const QString& path) : window_(Workers::besideThisProgram(), {path}) {
        window_.show();
        QEventLoop loop;
        QObject::connect(&window_.files(), &FileJobs::failed, &loop, [&] { loop.exit(1); });
        QObject::connect(&canvas_, &GraphCanvas::layoutEnded, &loop, &QEventLoop::quit);
        if (loop.exec() != 0) throw std::runtime_error("the file cannot be opened");
        canvas_.viewport()->repaint();
        const Times first{millisecondsOn(CLOCK_BOOTTIME) - launchTime(),
                          millisecondsOn(CLOCK_PROCESS_CPUTIME_ID)};
        fmt::print("{:<28}wall: median, worst   CPU: median, worst (ms)\n",
                   fmt::format("{} nodes", window_.document().graph().size()));
        report("launch to first picture", {first});
    }

    void run() {
        std::vector<Times> groups;
        for (int i = 0; i < 8; ++i) {
            const Drawing::Box* largest = nullptr;
            for (const Drawing::Box& box : canvas_.drawing()->drawing().boxes)
                if (box.kind == Drawing::Box::Kind::Folded &&
                    (!largest || sizeOf(box) > sizeOf(*largest)))
                    largest = &box;
            if (largest) groups.push_back(drawn([&] { canvas_.setOpen(largest->name, true); }));
        }
        if (!groups.empty()) report("one group opened", groups);
        report("everything unfolded",
               {drawn([&] { canvas_.setFolding(Folding::Start::Unfolded); })});
        frames();
        reportMemory("so far");
        drawn([&] { canvas_.setFolding(Folding::Start::Overview); });
        steps("a step");
        drawn([&] { canvas_.setFolding(Folding::Start::Unfolded); });
        steps("a step, all unfolded");
        reportMemory("with the steps");
    }

private:
    static void reportMemory(std::string_view when) {
        rusage usage{};
        getrusage(RUSAGE_SELF, &usage);
        fmt::print("peak memory {}: {} MB\n", when, usage.ru_maxrss * 1024 / 1'000'000);
    }

    std::size_t sizeOf(const Drawing::Box& box) const {
        return std::stoul(canvas_.drawing()->drawing().groups[box.group].totals);
    }

    /// From the action until its picture is painted, after what came before has died down.
    template <class Action>
    Times drawn(Action action) {
        for (int waits = 0; waits < 20 && timed([] { QTest::qWait(250); }).cpu > 20;) ++waits;
        return timed([&] {
            action();
            QEventLoop loop;
            QObject::connect(&canvas_, &GraphCanvas::layoutEnded, &loop, &QEventLoop::quit);
            if (canvas_.isLayingOut()) loop.exec();
            canvas_.viewport()->repaint();
        });
    }

    void steps(std::string_view what) {
        std::vector<Times> times;
        while (times.size() < 7 && window_.document().pending())
            times.push_back(drawn([&] { window_.document().apply(); }));
        if (!times.empty()) report(what, times);
    }

    /// From all of the graph to twice its size, with some panning at each zoom.
    void frames() {
        drawn([&] { canvas_.fit(); });
        const std::vector<Drawing::Box>& boxes = canvas_.drawing()->drawing().boxes;
        const QPointF spot = toQt(boxes[boxes.size() / 4].rect).center();
        std::vector<Times> times;
        for (double zoom = canvas_.zoom(); zoom < 2; zoom *= 1.12)
            for (int pan = 0; pan < 5; ++pan)
                times.push_back(timed(
                    [&] {
                        canvas_.lookAt(spot + QPointF(0, 170 * pan / zoom), zoom);
                        canvas_.viewport()->repaint();
                    },
                    CLOCK_THREAD_CPUTIME_ID));
        report(fmt::format("a frame, {}x{}", canvas_.viewport()->width(),
                           canvas_.viewport()->height()),
               times);
    }

    MainWindow window_;
    GraphCanvas& canvas_ = window_.canvas();
};

}  // namespace
}  // namespace fxlens::test

int main(int argc, char** argv) {
    using namespace fxlens;
    try {
        if (argc == 3) {
            writeFile(argv[1], printReadable(test::stackedJoint(std::stoul(argv[2]))));
            return 0;
        }
        if (argc != 2) throw std::invalid_argument("usage: fxlens-bench-canvas PATH [LAYERS]");
        const QApplication application(argc, argv);
        QApplication::setOrganizationName("fxlens-bench");
        applyTheme(ThemeChoice::Light);
        test::Bench(argv[1]).run();
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
}
