//! USE and SET.

use skep_error::Result;
use skep_hiveql::ast::{Ident, Set};

use crate::confinement::never;
use crate::settings::{READ_MACHINE, cluster};
use crate::{Outcome, Session};

impl Session {
    pub(super) fn use_database(&mut self, name: &Ident) -> Result<Outcome> {
        self.database = self.warehouse().database(&name.name).map_err(|error| error.at(name.span))?.name;
        Ok(Outcome::Done)
    }

    pub(super) fn set(&mut self, set: &Set) -> Result<Outcome> {
        let lines = match set {
            Set::Assign { key, value, span } => {
                return self.set_setting(key, value).map(|()| Outcome::Done).map_err(|error| error.at(*span));
            }
            Set::ShowAll => self.settings.all().map(|(key, value)| shown(key, value)).collect(),
            Set::Show { key } if self.settings.hides(key) => return Err(never(READ_MACHINE)),
            Set::Show { key } => {
                let in_force = || {
                    cluster::in_force(self.warehouse().config(), key, self.dialect)
                        .filter(|_| self.confinement.is_none())
                };
                vec![
                    self.settings
                        .get(key)
                        .or_else(in_force)
                        .map_or_else(|| format!("{key} is undefined"), |value| shown(key, &value)),
                ]
            }
        };
        Outcome::lines("set", lines)
    }
}

fn shown(key: &str, value: &str) -> String {
    format!("{key}={}", if skep_config::names_a_secret(key) { "***" } else { value })
}
