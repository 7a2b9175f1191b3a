//! SASL's GSSAPI mechanism (RFC 4752), and what to do about each way in which Kerberos fails.

use std::ffi::CString;
use std::fs::File;
use std::sync::{Mutex, PoisonError};

use skep_config::KerberosSettings;
use skep_error::{Error, Result};

use super::Protection;
use super::gssapi::{Failure, LIBRARY, Session};
use super::sasl::Mechanism;

/// The library's status for the error that has the number 0 in RFC 4120. Its own errors follow those.
const FIRST_STATUS: i32 = -1_765_328_384;
const UNKNOWN_CLIENT: i32 = FIRST_STATUS + 6;
const UNKNOWN_SERVER: i32 = FIRST_STATUS + 7;
const WRONG_KEY: [i32; 2] = [FIRST_STATUS + 24, FIRST_STATUS + 31];
const EXPIRED: i32 = FIRST_STATUS + 32;
const CLOCK_SKEW: [i32; 3] = [FIRST_STATUS + 33, FIRST_STATUS + 37, FIRST_STATUS + 148];
const NO_KDC: [i32; 3] = [FIRST_STATUS + 154, FIRST_STATUS + 156, FIRST_STATUS + 220];
const MAJOR_EXPIRED: u32 = 11 << 16;

/// Two threads that both got a ticket with a keytab would each empty the cache under the other.
static GETTING_TICKETS: Mutex<()> = Mutex::new(());

pub(super) struct Login {
    session: Session,
    server: String,
    protections: Vec<Protection>,
    stage: Stage,
}

enum Stage {
    Opening(Vec<u8>),
    Authenticating,
    ChoosingProtection,
    Done(Protection),
}

impl Login {
    /// Gets a ticket for the service. For `_HOST` it takes the first of `hosts` that the KDC knows.
    pub(super) fn start(
        service: &str,
        hosts: impl FnOnce() -> Vec<String>,
        client: &KerberosSettings,
        protections: &[Protection],
    ) -> Result<Self> {
        let servers = match service.split_once("/_HOST").filter(|(_, realm)| realm.is_empty() || realm.starts_with('@'))
        {
            Some((name, realm)) => hosts().iter().map(|host| format!("{name}/{host}{realm}")).collect(),
            None => vec![service.to_owned()],
        };
        let store = credential_store(client)?;
        let store: Vec<_> = store.iter().map(|(key, value)| (*key, value.as_c_str())).collect();
        let open = |server: &String| {
            let mut session = Session::new(client.principal.as_deref(), &store, server)?;
            let stage = Stage::Opening(session.step(&[])?.0);
            Ok(Self { session, server: server.clone(), protections: protections.to_vec(), stage })
        };
        let _alone = GETTING_TICKETS.lock().unwrap_or_else(PoisonError::into_inner);
        let mut first_failure = None;
        for server in &servers {
            match open(server) {
                Ok(login) => return Ok(login),
                Err(failure @ Failure::Status { minor: UNKNOWN_SERVER, .. }) => {
                    first_failure = first_failure.or(Some(failure));
                }
                Err(failure) => return Err(explain_ticket(failure, client)),
            }
        }
        Err(first_failure
            .map_or_else(|| Error::internal("the server has no name"), |failure| explain_ticket(failure, client)))
    }

    /// `None` if messages go as they are.
    pub(super) fn into_layer(self) -> Option<Layer> {
        match self.stage {
            Stage::Done(protection) if protection > Protection::Authentication => {
                Some(Layer { session: self.session, protection })
            }
            _ => None,
        }
    }

    fn choose_protection(&self, offer: &[u8]) -> Result<Protection> {
        let offered = |protection: &Protection| matches!(offer, [bits, _, _, _] if bits & *protection as u8 != 0);
        self.protections.iter().copied().find(offered).ok_or_else(|| {
            let names: Vec<_> = Protection::ALL.into_iter().filter(offered).map(Protection::name).collect();
            Error::invalid(format!(
                "hadoop.rpc.protection is `{}` on the server, and asks for more here",
                names.join(",")
            ))
            .hint("give it the server's value in core-site.xml")
        })
    }
}

impl Mechanism for Login {
    const NAME: &'static str = "GSSAPI";

    fn respond(&mut self, challenge: &[u8]) -> Result<(Vec<u8>, bool)> {
        let unproven = |failure| plain(failure).context(format!("the server did not prove that it is {}", self.server));
        let (response, stage) = match &self.stage {
            Stage::Opening(token) => (token.clone(), Stage::Authenticating),
            Stage::Authenticating => match self.session.step(challenge).map_err(unproven)? {
                (token, true) => (token, Stage::ChoosingProtection),
                (token, false) => (token, Stage::Authenticating),
            },
            Stage::ChoosingProtection | Stage::Done(_) => {
                let (offer, _) = self.session.unwrap(challenge).map_err(unproven)?;
                let protection = self.choose_protection(&offer)?;
                // The largest message that we take, which must be zero if none is wrapped.
                let size = if protection == Protection::Authentication { 0 } else { 0xff };
                let (choice, _) = self.session.wrap(&[protection as u8, size, size, size], false).map_err(plain)?;
                (choice, Stage::Done(protection))
            }
        };
        self.stage = stage;
        Ok((response, matches!(self.stage, Stage::Done(_))))
    }

    /// Java's servers tell the client no cause.
    fn explain(&self, refusal: Error) -> Error {
        refusal
            .hint(format!("check that the server runs as {}, as hive.metastore.kerberos.principal says", self.server))
            .hint("check that its clock is within five minutes of the KDC's; its log has the cause")
    }
}

/// Signs, or signs and encrypts, the messages after a login.
pub(super) struct Layer {
    session: Session,
    protection: Protection,
}

impl Layer {
    pub(super) fn protection(&self) -> Protection {
        self.protection
    }

    pub(super) fn wrap(&mut self, message: &[u8]) -> Result<Vec<u8>> {
        let wrapped = self.session.wrap(message, self.protection == Protection::Privacy);
        self.require_protection(wrapped).map_err(|error| error.context("cannot protect a message for the server"))
    }

    pub(super) fn unwrap(&mut self, frame: &[u8]) -> Result<Vec<u8>> {
        let unwrapped = self.session.unwrap(frame);
        self.require_protection(unwrapped).map_err(|error| error.context("a message from the server cannot be trusted"))
    }

    fn require_protection(&self, outcome: Result<(Vec<u8>, bool), Failure>) -> Result<Vec<u8>> {
        match outcome.map_err(plain)? {
            (_, false) if self.protection == Protection::Privacy => Err(Error::external("it is not encrypted")),
            (bytes, _) => Ok(bytes),
        }
    }
}

fn credential_store(client: &KerberosSettings) -> Result<Vec<(&'static std::ffi::CStr, CString)>> {
    let text = |bytes: &[u8]| CString::new(bytes).map_err(|_| Error::invalid("a path under [kerberos] holds a NUL"));
    let (mut store, mut cache) = (Vec::new(), client.cache.clone());
    if let Some(keytab) = &client.keytab {
        // The library takes a keytab that it cannot open for an empty one.
        File::open(keytab)
            .map_err(|error| Error::invalid(format!("cannot read the keytab {}: {error}", keytab.display())))?;
        store.push((c"client_keytab", text(keytab.as_os_str().as_encoded_bytes())?));
        // The user's own cache stays as it is, and later connections of this process reuse the tickets.
        cache.get_or_insert_with(|| format!("MEMORY:skep {:?} {}", client.principal, keytab.display()));
    }
    store.extend(cache.map(|cache| text(cache.as_bytes())).transpose()?.map(|cache| (c"ccache", cache)));
    Ok(store)
}

fn plain(failure: Failure) -> Error {
    let (Failure::NoLibrary(text) | Failure::Status { text, .. }) = failure;
    Error::external(text)
}

fn explain_ticket(failure: Failure, client: &KerberosSettings) -> Error {
    let (major, minor, text) = match failure {
        Failure::Status { major, minor, text } => (major, minor, text),
        Failure::NoLibrary(text) => {
            return Error::invalid(text)
                .context(format!("the server wants Kerberos, and {LIBRARY} cannot be loaded"))
                .hint("install it: apt-get install libgssapi-krb5-2, or yum install krb5-libs");
        }
    };
    let kinit = "run kinit; or, for jobs that run unattended, set principal and keytab under [kerberos] in config.toml";
    let hint = match &client.keytab {
        _ if minor == UNKNOWN_SERVER => {
            "hive.metastore.kerberos.principal must be the metastore's; if it has _HOST, name the server by its full host name".to_owned()
        }
        _ if CLOCK_SKEW.contains(&minor) => "set this machine's clock: it must be within five minutes of the KDC's".to_owned(),
        _ if NO_KDC.contains(&minor) => "check that the KDC is up, and the realm's entry in /etc/krb5.conf or $KRB5_CONFIG".to_owned(),
        _ if minor == UNKNOWN_CLIENT => "check principal under [kerberos] in config.toml".to_owned(),
        Some(keytab) if WRONG_KEY.contains(&minor) => format!("the key in {} is out of date: ask for a new keytab", keytab.display()),
        Some(keytab) => format!("`klist -k {}` must list the principal that is set under [kerberos]", keytab.display()),
        None if minor == EXPIRED || major == MAJOR_EXPIRED => format!("the ticket has expired: {kinit}"),
        None => kinit.to_owned(),
    };
    let whose = client.principal.as_ref().map(|principal| format!(" as {principal}")).unwrap_or_default();
    let means =
        client.keytab.as_ref().map(|keytab| format!(" with the keytab {}", keytab.display())).unwrap_or_default();
    Error::invalid(text).context(format!("cannot get a Kerberos ticket{whose}{means}")).hint(hint)
}
