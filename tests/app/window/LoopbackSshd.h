#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <QDir>
#include <QTest>

#include "core/base/Strings.h"
#include "tests/support/Programs.h"

namespace fxlens::test {

/// An OpenSSH server of the test's own on 127.0.0.1, which admits one new key.
class LoopbackSshd {
public:
    static bool isInstalled() { return QFile::exists(kProgram); }

    LoopbackSshd() {
        for (const char* key : {"host", "user"})
            QProcess::execute("ssh-keygen", {"-q", "-t", "ed25519", "-N", "", "-f",
                                             QString::fromStdString(folder_.path(key))});
        folder_.write("known",
                      "[127.0.0.1]:" + port_ + " " + readFile(folder_.path("host.pub"), 4096));
        folder_.write("config", "ListenAddress 127.0.0.1:" + port_ + "\nHostKey " +
                                    folder_.path("host") + "\nAuthorizedKeysFile " +
                                    folder_.path("user.pub") +
                                    "\nStrictModes no\nPasswordAuthentication no\nPidFile none\n");
        if (geteuid() == 0) QDir().mkpath("/run/sshd");  // it insists on this when it is root
    }
    LoopbackSshd(const LoopbackSshd&) = delete;
    LoopbackSshd& operator=(const LoopbackSshd&) = delete;
    ~LoopbackSshd() { stop(); }

    bool start() {
        log_.clear();
        server_.start(kProgram, {"-D", "-e", "-f", QString::fromStdString(folder_.path("config"))});
        return QTest::qWaitFor([this] { return contains(log(), "Server listening"); }, 30'000);
    }

    void stop() {
        server_.terminate();
        server_.waitForFinished();
    }

    const std::string& log() { return log_ += server_.readAllStandardError().toStdString(); }

    std::string launcher() const {
        return "ssh -F none -o BatchMode=yes -o IdentitiesOnly=yes -o UserKnownHostsFile=" +
               folder_.path("known") + " -i " + folder_.path("user") + " -p " + port_ +
               " 127.0.0.1";
    }

private:
    static constexpr const char* kProgram = "/usr/sbin/sshd";

    static std::string freePort() {
        sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        socklen_t size = sizeof address;
        const int probe = socket(AF_INET, SOCK_STREAM, 0);
        const bool bound = bind(probe, reinterpret_cast<sockaddr*>(&address), size) == 0 &&
                           getsockname(probe, reinterpret_cast<sockaddr*>(&address), &size) == 0;
        close(probe);
        return std::to_string(bound ? ntohs(address.sin_port) : 0);
    }

    Scratch folder_;
    std::string port_ = freePort(), log_;
    QProcess server_;
};

}  // namespace fxlens::test
