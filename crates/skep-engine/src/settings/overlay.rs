//! Settings that last for one statement.

use std::collections::BTreeMap;

use skep_error::Result;

use crate::Session;

impl Session {
    /// Runs `work` under more settings, and then takes them back. What `work` itself sets stays.
    pub fn with_overlay<T>(
        &mut self,
        overlay: &BTreeMap<String, String>,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let before = self.settings.values.clone();
        let applied = overlay.iter().try_for_each(|(key, value)| self.set_setting(key, value));
        let during = self.settings.values.clone();
        let outcome = applied.and_then(|()| work(self));
        let values = &mut self.settings.values;
        for key in before.keys().chain(during.keys()) {
            match before.get(key) {
                _ if values.get(key) != during.get(key) => None,
                Some(value) => values.insert(key.clone(), value.clone()),
                None => values.remove(key),
            };
        }
        outcome
    }
}
