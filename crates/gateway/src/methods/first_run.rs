//! `device.pair.invite`, `models.providers` and `models.test`.

use moltbot_config::ConfigFile;
use moltbot_models::{PRESETS, Preset};
use moltbot_protocol::{
    DeviceInvite, ErrorShape, Invitation, KnownProvider, MAIN_SESSION, ModelsProviders, ModelsTest,
    ModelsTestResult,
};

use super::config::{alone, refusal};
use super::sessions::session;
use super::{Call, Serve, unavailable};

impl Serve for DeviceInvite {
    async fn serve(self, call: Call) -> Result<Invitation, ErrorShape> {
        Ok(call.shared.auth.tickets.issue())
    }
}

impl Serve for ModelsProviders {
    async fn serve(self, _: Call) -> Result<Vec<KnownProvider>, ErrorShape> {
        let known = |preset: &Preset| KnownProvider {
            id: preset.id.into(),
            base_url: preset.base_url.into(),
            key_variable: preset.key_variable.map(Into::into),
            default_model: preset.default_model.map(Into::into),
        };
        Ok(PRESETS.iter().map(known).collect())
    }
}

impl Serve for ModelsTest {
    async fn serve(self, call: Call) -> Result<ModelsTestResult, ErrorShape> {
        let model = alone(&call, move |shared| {
            let draft = ConfigFile::read(&shared.config()).and_then(|file| file.patched(&self.raw));
            let model = draft.map_err(refusal)?.config.default_model();
            model.map_err(|advice| ErrorShape::invalid(advice.reason.to_string()))
        });
        let (model, payer, agents) =
            (model.await?, session(&call, MAIN_SESSION, None)?, call.shared.agents());
        call.place_to_wait()?.wait(agents.try_model(&model, &payer)).await.map_err(unavailable)?;
        Ok(ModelsTestResult { model: model.to_string() })
    }
}
