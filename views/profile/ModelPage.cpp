#include "views/profile/ModelPage.h"

#include <QLabel>
#include <QPushButton>
#include <QVBoxLayout>

#include "core/document/profile/ModelRun.h"
#include "views/common/Text.h"
#include "views/profile/ProfileTable.h"
#include "views/profile/TimesPage.h"

namespace fxlens {

ModelPage::ModelPage(LiveDocument& document)
    : document_(document),
      profile_(new QPushButton("Profile All")),
      measure_(new QPushButton("Measure in the Model…")),
      table_(new ProfileTable(document)),
      total_(plainLabel("profileTotal")) {
    profile_->setObjectName("Profile All");
    measure_->setObjectName("Measure in the Model");
    measure_->setToolTip("Run your command without the fusions and with them");
    connect(profile_, &QPushButton::clicked, this, &ModelPage::profileRequested);
    connect(measure_, &QPushButton::clicked, this, &ModelPage::measureRequested);
    auto* buttons = new QHBoxLayout;
    buttons->addStretch();
    buttons->addWidget(measure_);
    buttons->addWidget(profile_);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 4, 0, 0);
    layout->addLayout(buttons);
    layout->addWidget(table_, 1);
    layout->addWidget(total_);
}

void ModelPage::refresh(const ModelGemms* model, NodeId target, bool busy) {
    for (QPushButton* button : {profile_, measure_})
        button->setEnabled(!busy && !document_.isEmpty());
    const ModelProfile profile = model ? modelProfileOf(*model, document_.shown()) : ModelProfile();
    table_->setProfile(profile, target);
    const auto run = document_.isEmpty() ? std::nullopt : modelRunOf(document_.shown());
    total_->setText(toQt(profile.summary + "\n" + (run ? run->text() : "")).trimmed());
}

}  // namespace fxlens
