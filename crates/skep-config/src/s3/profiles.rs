//! `~/.aws/credentials` and `~/.aws/config`.

use std::collections::BTreeMap;
use std::{fs, io};

use skep_error::{Context, Error, Result};

use crate::variables::Environment;

/// A profile's settings, each with its value and origin. One that is indented under `s3 =` is named `s3.NAME`.
/// A profile that was asked for by name must exist.
pub(super) fn read(chosen: Option<&str>, variable: Environment) -> Result<BTreeMap<String, (String, String)>> {
    let (name, mut settings, mut is_found) = (chosen.unwrap_or("default"), BTreeMap::new(), false);
    for (named_by, file) in [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")] {
        let Some(path) = variable(named_by).or_else(|| Some(format!("{}/.aws/{file}", variable("HOME")?))) else {
            continue;
        };
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            bytes => bytes.context(|| format!("cannot read {path}"))?,
        };
        let (text, mut is_inside, mut group) = (String::from_utf8_lossy(&bytes), false, None);
        for line in text.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim().starts_with(['#', ';'])) {
            if let Some((section, _)) = line.trim().strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                is_inside = section.trim().trim_start_matches("profile ").trim() == name;
                is_found |= is_inside;
                group = None;
            } else if let Some((key, value)) = line.split_once('=').filter(|_| is_inside) {
                let key = key.trim().to_lowercase();
                group = group.filter(|_| line.starts_with([' ', '\t']));
                let full_key = group.as_ref().map_or_else(|| key.clone(), |group| format!("{group}.{key}"));
                if value.trim().is_empty() {
                    group = Some(key);
                }
                let origin = format!("{full_key} of the profile {name} in {path}");
                settings.insert(full_key, (value.trim().to_owned(), origin));
            }
        }
    }
    if chosen.is_some() && !is_found {
        return Err(Error::not_found(format!("the AWS profile {name} is not in ~/.aws/credentials or ~/.aws/config")));
    }
    Ok(settings)
}
