//! `skep shims`.

use std::env;
use std::path::PathBuf;

use serde_json::{Value, json};
use skep_compat::Door;
use skep_compat::shims::{self, Change};
use skep_error::{Context, Result};
use skep_terminal::{self as terminal, count};

/// Put commands named sqoop, datax.py, hive, beeline, spark-sql, hdfs and hadoop into a folder, each running skep
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A folder on the PATH, or the one from which scripts call a tool
    dir: PathBuf,
    /// Only these commands. `sqoop` includes sqoop-import and the like
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = door)]
    only: Vec<Door>,
    /// Replace the files or links of those names, keeping each as NAME.before-skep
    #[arg(long)]
    replace: bool,
    /// Remove the shims, and put back what they replaced
    #[arg(long, conflicts_with = "replace")]
    undo: bool,
}

const EXAMPLES: &str = "\
Examples:
  skep shims ~/skep-bin && export PATH=~/skep-bin:$PATH
  skep shims /opt/module/sqoop/bin --only sqoop --replace
  skep shims /opt/module/sqoop/bin --undo";

fn door(name: &str) -> Result<Door, String> {
    let name = name.trim();
    Door::named(if name == "datax.py" { "datax" } else { name })
        .ok_or_else(|| format!("expected one of {}", Door::ALL.map(Door::name).join(", ")))
}

impl Args {
    pub(super) fn run(self, json: bool) -> Result<()> {
        let doors = if self.only.is_empty() { &Door::ALL[..] } else { &self.only };
        let changes = match self.undo {
            true => shims::undo(&self.dir, doors)?,
            false => {
                let skep = env::current_exe().context(|| "cannot find skep's own path")?;
                shims::install(&self.dir, doors, &skep, self.replace)?
            }
        };
        if json {
            let files: Vec<_> = changes.iter().map(change_json).collect();
            return terminal::print(json!({ "status": "done", "files": files }));
        }
        let (shims, folder) = (count(changes.len() as u64, "shim"), self.dir.display());
        let backups = changes.iter().filter(|change| change.backup.is_some()).count();
        let originals = count(backups as u64, "original");
        terminal::say(match (self.undo, backups > 0) {
            (false, false) => format!("Put {shims} into {folder}"),
            (false, true) => format!("Put {shims} into {folder}, and kept {originals} as NAME.before-skep"),
            (true, false) => format!("Removed {shims} from {folder}"),
            (true, true) => format!("Removed {shims} from {folder}, and put back {originals}"),
        });
        Ok(())
    }
}

fn change_json(Change { path, backup }: &Change) -> Value {
    json!({ "path": path.to_string_lossy(), "backup": backup.as_ref().map(|path| path.to_string_lossy()) })
}
