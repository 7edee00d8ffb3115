//! What a candidate changes.

use super::workaround::Workaround;

/// Something that an operator or an application could do differently.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Change {
    /// Keys of the workload, such as `server.hz`, and their values.
    pub settings: Vec<(String, String)>,
    pub workarounds: Vec<Workaround>,
}

impl Change {
    /// Each key of the workload that it sets, as `--set` takes them.
    pub(crate) fn assignments(&self) -> Vec<(String, String)> {
        self.settings.iter().cloned().chain(self.workarounds.iter().flat_map(Workaround::assignments)).collect()
    }

    pub(crate) fn needs_setting(&self) -> bool {
        self.settings.iter().any(|(key, _)| !key.starts_with("keys.") && !key.starts_with("events."))
    }

    /// Whether it changes how a family of keys is written.
    pub(crate) fn needs_application(&self) -> bool {
        self.assignments().iter().any(|(key, _)| key.starts_with("keys."))
    }
}
