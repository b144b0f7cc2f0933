#pragma once

#include <unistd.h>

#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>
#include <QStandardPaths>
#include <QTemporaryDir>
#include <QUrl>
#include <stdexcept>

namespace fxlens::test {

/// A headless Chromium, driven over a pipe and kept off the network. Throws std::runtime_error.
class Browser {
public:
    /// Empty if there is none.
    static QString program() { return QStandardPaths::findExecutable("chromium"); }

    Browser() {
        QStringList arguments{"-c",
                              R"(exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1)",
                              program(),
                              "--headless",
                              "--remote-debugging-pipe",
                              "--user-data-dir=" + profile_.path(),
                              "--window-size=1400,900",
                              "--disable-gpu",
                              "--disable-dev-shm-usage",
                              "--disable-background-networking",
                              "--disable-component-update",
                              "--no-proxy-server",
                              "--host-resolver-rules=MAP * ~NOTFOUND"};
        if (geteuid() == 0) arguments << "--no-sandbox";  // Chromium has none for root
        process_.start("sh", arguments);
        const QJsonValue target = call("Target.createTarget", {{"url", "about:blank"}})["targetId"];
        session_ =
            call("Target.attachToTarget", {{"targetId", target}, {"flatten", true}})["sessionId"]
                .toString();
        for (const char* domain : {"Page", "Runtime", "Log", "Network"})
            call(QString(domain) + ".enable");
    }

    Browser(const Browser&) = delete;
    Browser& operator=(const Browser&) = delete;

    ~Browser() {
        process_.closeWriteChannel();
        if (!process_.waitForFinished(10'000)) process_.kill();
    }

    void open(const std::string& path, const QString& fragment = {}) {
        QUrl url = QUrl::fromLocalFile(QString::fromStdString(path));
        url.setFragment(fragment);
        for (const QString& address : {QString("about:blank"), url.toString()}) {
            requests.clear();
            call("Page.navigate", {{"url", address}});
            evaluate(
                "new Promise(done => document.readyState == 'complete' ? done() : onload = done)");
        }
    }

    /// The value of an expression of JavaScript, as text.
    QString evaluate(const QString& expression) {
        const QJsonObject reply = call(
            "Runtime.evaluate", {{"expression", "Promise.resolve(" + expression + ").then(String)"},
                                 {"awaitPromise", true}});
        if (reply.contains("exceptionDetails"))
            throw std::runtime_error(QJsonDocument(reply).toJson().toStdString());
        return reply["result"]["value"].toString();
    }

    void press(const QString& key) {
        for (const char* type : {"keyDown", "keyUp"})
            call("Input.dispatchKeyEvent", {{"type", type}, {"key", key}});
    }

    void click(const QString& selector) {
        const auto middle = [&](const char* start, const char* length) {
            return evaluate(QString("(r => r.%2 + r.%3 / 2)(document.querySelector('%1')"
                                    ".getClientRects()[0])")
                                .arg(selector, start, length))
                .toDouble();
        };
        const double x = middle("x", "width"), y = middle("y", "height");
        for (const char* type : {"mousePressed", "mouseReleased"})
            call("Input.dispatchMouseEvent",
                 {{"type", type}, {"x", x}, {"y", y}, {"button", "left"}, {"clickCount", 1}});
    }

    QStringList requests;    ///< The addresses that the open page has asked for, its own included.
    QStringList complaints;  ///< Exceptions, and what the browser has logged.

private:
    QJsonObject call(const QString& method, const QJsonObject& parameters = {}) {
        QJsonObject request{{"id", ++calls_}, {"method", method}, {"params", parameters}};
        if (!session_.isEmpty()) request["sessionId"] = session_;
        process_.write(QJsonDocument(request).toJson(QJsonDocument::Compact) + '\0');
        while (true) {
            const QByteArray text = nextMessage();
            const QJsonObject message = QJsonDocument::fromJson(text).object();
            if (message.contains("error")) throw std::runtime_error(text.toStdString());
            if (message["id"] == calls_) return message["result"].toObject();
            const QString event = message["method"].toString();
            if (event == "Network.requestWillBeSent")
                requests << message["params"]["request"]["url"].toString();
            if (event == "Runtime.exceptionThrown" || event == "Log.entryAdded") complaints << text;
        }
    }

    QByteArray nextMessage() {
        while (!received_.contains('\0')) {
            if (process_.bytesAvailable() == 0 && !process_.waitForReadyRead(120'000))
                throw std::runtime_error("the browser does not answer");
            received_ += process_.readAll();
        }
        QByteArray message = received_.left(received_.indexOf('\0'));
        received_.remove(0, message.size() + 1);
        return message;
    }

    QTemporaryDir profile_;
    QProcess process_;
    QByteArray received_;
    QString session_;
    int calls_ = 0;
};

}  // namespace fxlens::test
