//! One connection to any of a metastore's servers, made when it is first needed and again when it is lost.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skep_config::{Config, split_address};
use skep_error::{Context, Error, Kind, Reason, Result};
use skep_thrift::transport::{Options, Security, Transport};
use skep_thrift::{Argument, Failure, Value};

pub(super) const REFUSED: &str = "the metastore refused";
const DEFAULT_PORT: u16 = 9083;
/// The pause before each round of the servers.
const PAUSES: [Duration; 4] = [Duration::ZERO, Duration::ZERO, Duration::from_secs(1), Duration::from_secs(2)];
/// No round starts later than this, so a silent server is waited for once.
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) struct Client {
    config: Config,
    addresses: Vec<String>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    server: usize,
    sequence: i32,
    transport: Option<Transport>,
}

/// What a server answered. The failure is never [`Failure::Broken`].
pub(super) type Answer<T> = std::result::Result<Option<T>, Failure>;

impl Client {
    pub(super) fn new(config: &Config, uris: &str) -> Self {
        let addresses = uris.split(',').map(|uri| uri.trim().trim_end_matches('/').to_owned()).collect();
        Self { config: config.clone(), addresses, state: Mutex::default() }
    }

    /// `None` if there is no answer, or if the method throws one of the exceptions whose ids are `harmless`.
    pub(super) fn call<T: Value>(
        &self,
        method: &str,
        arguments: &[&dyn Argument],
        harmless: &[i16],
    ) -> Result<Option<T>> {
        match self.ask(method, arguments)? {
            Ok(answer) => Ok(answer),
            Err(Failure::Thrown { id, .. }) if harmless.contains(&id) => Ok(None),
            Err(Failure::UnknownMethod) => Err(Error::unsupported(format!("the metastore has no method {method}"))
                .hint("skep needs the metastore of Hive 2.3 or later; HiveServer2's port is not the metastore's")),
            Err(Failure::Thrown { message, .. } | Failure::Crashed(message) | Failure::Broken(message)) => {
                let cause = message.lines().take_while(|line| !line.starts_with("\tat ")).collect::<Vec<_>>().join(" ");
                Err(Error::external(cause).context(format!("{REFUSED} {method}")))
            }
        }
    }

    /// Calls a method for its effect.
    pub(super) fn run(&self, method: &str, arguments: &[&dyn Argument], harmless: &[i16]) -> Result<()> {
        self.call::<bool>(method, arguments, harmless).map(drop)
    }

    /// A call whose answer was lost is sent again, so it may run twice.
    pub(super) fn ask<T: Value>(&self, method: &str, arguments: &[&dyn Argument]) -> Result<Answer<T>> {
        let (state, started) = (&mut *self.state.lock(), Instant::now());
        let mut failures = Vec::new();
        for (round, pause) in PAUSES.into_iter().enumerate() {
            if round > 0 && started.elapsed() > PATIENCE {
                break;
            }
            std::thread::sleep(pause);
            failures.clear();
            for _ in &self.addresses {
                let address = &self.addresses[state.server];
                match self.attempt(state, address, method, arguments) {
                    Ok(answer) => return Ok(answer),
                    Err(error) if error.kind() == Kind::External => failures.push((address, error)),
                    Err(error) => return Err(error.context(format!("cannot use the metastore {address}"))),
                }
                state.server = (state.server + 1) % self.addresses.len();
            }
        }
        let causes: Vec<_> = failures.iter().map(|(address, error)| format!("{address}: {error}")).collect();
        let is_passing = failures.iter().any(|(_, error)| error.reason() == Some(Reason::Passing));
        let error = Error::external(causes.join("; ")).passing_if(is_passing).context("cannot reach the metastore");
        let hints = failures.first().map(|(_, error)| error.hints()).unwrap_or_default();
        Err(hints.iter().fold(error, Error::hint).hint("`skep doctor` shows where its address comes from"))
    }

    fn attempt<T: Value>(
        &self,
        state: &mut State,
        address: &str,
        method: &str,
        arguments: &[&dyn Argument],
    ) -> Result<Answer<T>> {
        let mut transport = state.transport.take().map_or_else(|| self.connect(address), Ok)?;
        state.sequence = state.sequence.wrapping_add(1);
        let answer = exchange(&mut transport, method, state.sequence, arguments)?;
        state.transport = Some(transport);
        Ok(answer)
    }

    fn connect(&self, address: &str) -> Result<Transport> {
        let options = Options::for_metastore(&self.config)?;
        let (host, port) = split_address(address.split_once("://").map_or(address, |(_, rest)| rest))?;
        // A server that takes connections and answers nothing is given up soon.
        let greeting = Options { timeout: options.timeout.min(PATIENCE), ..options.clone() };
        let mut transport = Transport::connect(host, port.unwrap_or(DEFAULT_PORT), &greeting)?;
        let is_off = |value: &str| value.eq_ignore_ascii_case("false");
        if matches!(options.security, Security::None)
            && !self.config.hadoop.get("hive.metastore.execute.setugi").is_some_and(is_off)
        {
            // Like Hive's own client, go on if the server will not have it.
            let arguments: [&dyn Argument; 2] = [&skep_config::user_name(), &Vec::<String>::new()];
            let _ = exchange::<Vec<String>>(&mut transport, "set_ugi", 0, &arguments)?;
        }
        transport.set_timeout(options.timeout)?;
        Ok(transport)
    }
}

fn exchange<T: Value>(
    transport: &mut Transport,
    method: &str,
    sequence: i32,
    arguments: &[&dyn Argument],
) -> Result<Answer<T>> {
    match skep_thrift::call(transport, method, sequence, arguments) {
        Err(Failure::Broken(cause)) => Err(transport.take_failure().unwrap_or_else(|| Error::external(cause)))
            .context(|| format!("during {method}")),
        answer => Ok(answer),
    }
}
