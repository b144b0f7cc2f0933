#include "kernels/backend/KernelStore.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "core/base/Files.h"
#include "core/base/Strings.h"
#include "kernels/backend/BackendCall.h"
#include "kernels/generate/Candidates.h"
#include "kernels/profile/Compiling.h"
#include "kernels/profile/Workload.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxFileBytes = 64 << 20;
constexpr Stopwatch::Schedule kSifting{std::chrono::milliseconds(15), 1, 5};

/// Compiles sources in the order given, on as many threads as there are cores.
class CompilerQueue {
public:
    explicit CompilerQueue(const Target& target) : target_(target) {}

    /// All calls must come before `start`.
    std::shared_future<Cubin> add(std::string source) {
        return tasks_
            .emplace_back([this, text = std::move(source)] { return compileCuda(text, target_); })
            .get_future();
    }

    void start() {
        for (unsigned i = 0; i < std::max(1U, std::thread::hardware_concurrency()); ++i)
            threads_.emplace_back([this](const std::stop_token& stop) {
                for (std::size_t at = next_++; at < tasks_.size() && !stop.stop_requested();
                     at = next_++)
                    tasks_[at]();
            });
    }

private:
    Target target_;
    std::vector<std::packaged_task<Cubin()>> tasks_;
    std::atomic<std::size_t> next_ = 0;
    std::vector<std::jthread> threads_;
};

struct Candidate {
    KernelConfig config;
    std::shared_future<Cubin> cubin;
    double microseconds = 0;
};

struct Contest {
    std::string key;
    const GemmProblem& problem;
    bool isSpeculative;
    std::shared_future<Cubin> support;
    std::vector<Candidate> candidates;
};

/// The cost model's first choices. The others hardly ever win, and each takes a core a second.
std::vector<KernelConfig> configsToTry(const KernelRequest& request, const Target& target) {
    std::vector<KernelConfig> configs = candidateConfigs(request.problem, target);
    const std::size_t most =
        request.isSpeculative ? 2 : std::clamp(std::thread::hardware_concurrency(), 4U, 6U);
    configs.resize(std::min(most, configs.size()));
    return configs;
}

/// The file's contents. Each time is the shortest, as other work on the card can only add to it.
std::string tuned(Contest& contest, const Target& target, Gpu& gpu, Stopwatch& stopwatch,
                  KernelTimes& times) {
    Workload workload(gpu, contest.problem, gpu.loadModule(contest.support.get().image), {});
    const auto isFlawed = [](const Candidate& each) { return !each.cubin.get().flaw.empty(); };
    if (!contest.isSpeculative && std::ranges::all_of(contest.candidates, isFlawed)) {
        const KernelConfig roomiest = std::ranges::min(candidateConfigs(contest.problem, target),
                                                       {}, &KernelConfig::accumulators);
        const std::string source =
            fusedSource(contest.problem, roomiest, mathModeFor(contest.problem));
        contest.candidates.push_back({roomiest, std::async(compileCuda, source, target)});
    }
    Json trials = Json::array();
    std::vector<Candidate> sound;
    for (Candidate& candidate : contest.candidates) {
        const Cubin& cubin = candidate.cubin.get();
        Json& trial = trials.emplace_back(Json{{"config", candidate.config.text()}});
        if (!cubin.flaw.empty()) {
            trial["rejected"] = cubin.flaw;
            continue;
        }
        const Workload::Call call = workload.fused(candidate.config, cubin.image).call;
        trial["us"] = candidate.microseconds = stopwatch.time(call, kSifting).fastest;
        sound.push_back(candidate);
    }
    Json head{{"problem", contest.problem.summary()}, {"device", gpu.name()}};
    std::string image;
    times.failure = "each of its kernels spills registers";
    if (!sound.empty()) {
        const Candidate best = std::ranges::min(sound, {}, &Candidate::microseconds);
        const Workload::Call call = workload.fused(best.config, best.cubin.get().image).call;
        const std::string fault = workload.check(call).fault;
        times.failure = fault.empty() ? "" : "its kernel failed the check, as " + fault;
        times.fused = stopwatch.time(call, Stopwatch::kComparing).fastest;
        times.gemm = stopwatch.time(workload.bareGemm(), Stopwatch::kComparing).fastest;
        head["config"] = best.config.text();
        head["launch"] = launchJson(contest.problem, best.config, target);
        image = best.cubin.get().image;
    }
    head.update({{"fused_us", times.fused},
                 {"gemm_us", times.gemm},
                 {"bytes_per_us", times.bytesPerMicrosecond},
                 {"failure", times.failure},
                 {"trials", std::move(trials)},
                 {"image_bytes", image.size()}});
    return jsonLine(head) + "\n" + image;
}

}  // namespace

std::optional<KernelTimes> KernelStore::find(const std::string& key) const {
    try {
        const std::string file = readFile(folder_ / key, kMaxFileBytes);
        std::string_view image = file;
        const Json head = Json::parse(takeLine(image));
        if (head.at("image_bytes") != image.size()) return std::nullopt;
        return KernelTimes{head.at("fused_us"), head.at("gemm_us"), head.at("bytes_per_us"),
                           head.at("failure")};
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

std::map<std::string, KernelTimes> KernelStore::measure(const KernelRequests& requests) {
    std::map<std::string, KernelTimes> all;
    for (const auto& [key, request] : requests)
        if (const auto known = find(key)) all[key] = *known;
    if (all.size() == requests.size()) return all;

    Gpu& gpu = gpu_ ? *gpu_ : gpu_.emplace();
    Target target = gpu.target();
    target.splitsK = false;
    CompilerQueue compiler(target);
    std::vector<Contest> contests;
    for (const auto& [key, request] : requests) {
        if (all.contains(key)) continue;
        const GemmProblem& problem = request.problem;
        if (problem.runtimeM && !target.isHopper()) {
            all[key].failure = "only Hopper's kernel takes a dynamic number of rows";
            continue;
        }
        const MathMode mode = mathModeFor(problem);
        Contest& contest =
            contests.emplace_back(key, problem, request.isSpeculative,
                                  compiler.add(supportSource(problem, target, mode)));
        for (const KernelConfig& config : configsToTry(request, target))
            contest.candidates.push_back(
                {config, compiler.add(fusedSource(problem, config, mode))});
    }
    compiler.start();
    for (Contest& contest : contests) {
        KernelTimes& times = all[contest.key];
        try {
            Stopwatch& stopwatch =
                stopwatch_ ? *stopwatch_
                           : stopwatch_.emplace(gpu, gpu.loadModule(contest.support.get().image));
            if (bytesPerMicrosecond_ == 0)
                bytesPerMicrosecond_ =
                    1e3 *
                    stopwatch.measureCeilings(contest.problem.operandType()).gigabytesPerSecond;
            times.bytesPerMicrosecond = bytesPerMicrosecond_;
            writeFile(folder_ / contest.key, tuned(contest, target, gpu, stopwatch, times));
        } catch (const NoGpu&) {
            throw;
        } catch (const GpuError& error) {
            times = {.failure = error.what(), .mayPass = true};
        }
    }
    return all;
}

}  // namespace fxlens
