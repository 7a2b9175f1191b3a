//! One run of a program, from its arguments to its exit code.

use std::env;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use skep_error::{Error, Result};
use skep_terminal::script::{Console, Flow, run_script, script_text};
use skep_terminal::{INTERRUPTED, run_prompt, show_error};

use super::runner::Runner;
use super::{Invocation, Program, Script};

const FILE_AND_TEXT: u8 = 2;
const NO_SCRIPT_FILE: u8 = 3;

pub(super) fn run(invocation: &Invocation) -> u8 {
    let (program, scripts) = (invocation.program, &invocation.scripts);
    if let Err(error) = invocation.check_scripts() {
        show_error(&error);
        return if program == Program::Hive { FILE_AND_TEXT } else { 1 };
    }
    let mut runner = match Runner::open(invocation) {
        Ok(runner) => runner,
        Err(error) => {
            show_error(&error);
            return 1;
        }
    };
    let ended = match prepare(&mut runner, invocation) {
        Ok(Flow::Next) if scripts.is_empty() => read_stdin(&mut runner),
        Ok(Flow::Next) => return run_scripts(&mut runner, program, scripts),
        ended => ended,
    };
    ended.map_or_else(|error| fail(&runner, &error), |_| 0)
}

/// Chooses the database, and runs the files that come before the script.
fn prepare(runner: &mut Runner, invocation: &Invocation) -> Result<Flow> {
    if let Some(database) = &invocation.database {
        runner.use_database(database)?;
    }
    if let Some(url) = &invocation.url {
        runner.enter(url)?;
    }
    match &invocation.init_files[..] {
        [] if invocation.program != Program::Beeline => runner.run_quietly(&hiverc_files(invocation)),
        files => runner.run_quietly(files),
    }
}

fn hiverc_files(invocation: &Invocation) -> Vec<String> {
    let folder = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    let home = folder("HIVE_HOME");
    let configuration = invocation.config_folder.clone().or_else(|| folder("HIVE_CONF_DIR"));
    let configuration = configuration.or_else(|| Some(home.as_ref()?.join("conf")));
    let folders = [home.map(|home| home.join("bin")), configuration, env::home_dir()];
    let files = folders.into_iter().flatten().map(|folder| folder.join(".hiverc")).filter(|file| file.is_file());
    files.map(|file| file.display().to_string()).collect()
}

fn read_stdin(runner: &mut Runner) -> Result<Flow> {
    if io::stdin().is_terminal() {
        return run_prompt(runner).map(|()| Flow::Quit);
    }
    run_script(runner, &script_text(io::read_to_string(io::stdin()), "stdin")?, Some("stdin"))
}

fn run_scripts(runner: &mut Runner, program: Program, scripts: &[Script]) -> u8 {
    let mut failures = 0_u8;
    for script in scripts {
        let ended = match script {
            Script::Text(text) => run_script(runner, text, None),
            Script::File(path) => match runner.read(path) {
                Ok(text) => run_script(runner, &text, Some(path)),
                Err(error) => {
                    show_error(&error);
                    return if program == Program::Beeline { program.exit_code(&error) } else { NO_SCRIPT_FILE };
                }
            },
        };
        match ended.map_err(|error| fail(runner, &error)) {
            Ok(Flow::Next) => {}
            Ok(Flow::Quit) => break,
            // Beeline runs every -e, and its exit code is the number that failed.
            Err(code) if program == Program::Beeline && matches!(script, Script::Text(_)) && code != INTERRUPTED => {
                failures = failures.saturating_add(1);
            }
            Err(code) => return code,
        }
    }
    failures
}

fn fail(runner: &Runner, error: &Error) -> u8 {
    runner.show_error(error);
    if runner.session().progress().check().is_err() { INTERRUPTED } else { runner.exit_code(error) }
}
