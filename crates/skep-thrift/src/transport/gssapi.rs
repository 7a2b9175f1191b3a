//! The few calls of MIT's GSSAPI library that a client needs. It is loaded when first used, so that skep builds and
//! starts without it. `hdfs-native` does the same, but keeps wrapping and unwrapping to itself.

#![allow(unsafe_code, reason = "calls into a C library")]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use libloading::Library;

pub(super) const LIBRARY: &str = "libgssapi_krb5.so.2";
/// The object identifiers 1.2.840.113554.1.2.2 and 1.2.840.113554.1.2.2.1.
const KERBEROS: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02";
const PRINCIPAL_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01";
/// Mutual authentication, detection of replays and of disorder, confidentiality and integrity. No delegation.
const FLAGS: u32 = 2 | 4 | 8 | 16 | 32;
const CONTINUE_NEEDED: u32 = 1;

type Handle = *mut c_void;

/// The shape of a buffer, an object identifier, and a set of anything.
#[repr(C)]
struct Counted<Count, T>(Count, *const T);
type Oid = Counted<u32, u8>;
type Buffer = Counted<usize, u8>;

macro_rules! calls {
    ($($name:ident($($parameter:ty),*);)*) => {
        /// Each call also takes a place for the minor status first, and returns the major one.
        struct Calls {
            $($name: unsafe extern "C" fn(&mut u32, $($parameter),*) -> u32,)*
            _library: Library,
        }

        fn load(file: &str) -> Result<Calls, libloading::Error> {
            // SAFETY: the signatures are those of RFC 2744 and gssapi_ext.h, and the library lives as long as they do.
            unsafe {
                let library = Library::new(file)?;
                Ok(Calls { $($name: *library.get(stringify!($name))?,)* _library: library })
            }
        }
    };
}

calls! {
    gss_import_name(&Buffer, &Oid, &mut Handle);
    gss_acquire_cred_from(Handle, u32, &Counted<usize, Oid>, c_int, *const Counted<u32, [*const c_char; 2]>, &mut Handle, Handle, Handle);
    gss_init_sec_context(Handle, &mut Handle, Handle, &Oid, u32, u32, Handle, &Buffer, Handle, &mut Buffer, Handle, Handle);
    gss_wrap(Handle, c_int, u32, &Buffer, &mut c_int, &mut Buffer);
    gss_unwrap(Handle, &Buffer, &mut Buffer, &mut c_int, Handle);
    gss_display_status(u32, c_int, *const Oid, &mut u32, &mut Buffer);
    gss_release_buffer(&mut Buffer);
    gss_release_name(&mut Handle);
    gss_release_cred(&mut Handle);
    gss_delete_sec_context(&mut Handle, Handle);
}

static CALLS: LazyLock<Result<Calls, libloading::Error>> = LazyLock::new(|| load(LIBRARY));

pub(super) enum Failure {
    NoLibrary(String),
    Status { major: u32, minor: i32, text: String },
}

/// One client's security context with one server.
pub(super) struct Session {
    calls: &'static Calls,
    client: Handle,
    server: Handle,
    credentials: Handle,
    context: Handle,
}

// SAFETY: the library's handles belong to no thread, and every use takes `&mut self`.
unsafe impl Send for Session {}

// SAFETY, for each call below: a handle is null or came from the library and is released only on drop; a buffer that
// goes in borrows memory that outlives the call; and one that comes out is given to `take` once.
impl Session {
    /// `store` says where the client's tickets or keys are, such as `ccache` and `client_keytab`.
    pub(super) fn new(client: Option<&str>, store: &[(&CStr, &CStr)], server: &str) -> Result<Self, Failure> {
        let calls = CALLS.as_ref().map_err(|error| {
            Failure::NoLibrary(std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string))
        })?;
        let none = null_mut();
        let mut session = Self { calls, client: none, server: none, credentials: none, context: none };
        for (name, handle) in [(client, &mut session.client), (Some(server), &mut session.server)] {
            let Some(name) = name else { continue };
            calls.check(|minor| unsafe {
                (calls.gss_import_name)(minor, &buffer(name.as_bytes()), &oid(PRINCIPAL_NAME), handle)
            })?;
        }
        let pairs: Vec<_> = store.iter().map(|(key, value)| [key.as_ptr(), value.as_ptr()]).collect();
        let (pairs, mechanism) = (Counted(pairs.len() as u32, pairs.as_ptr()), oid(KERBEROS));
        let store = if store.is_empty() { null() } else { &raw const pairs };
        let (mechanisms, to_initiate) = (Counted(1, &raw const mechanism), 1);
        calls.check(|minor| unsafe {
            let Self { client, credentials, .. } = &mut session;
            (calls.gss_acquire_cred_from)(
                minor,
                *client,
                u32::MAX,
                &mechanisms,
                to_initiate,
                store,
                credentials,
                none,
                none,
            )
        })?;
        Ok(session)
    }

    /// The next token for the server, and whether the server has now proved who it is.
    pub(super) fn step(&mut self, token: &[u8]) -> Result<(Vec<u8>, bool), Failure> {
        let Self { calls, server, credentials, context, .. } = self;
        let (input, mut output, none, mut is_done) = (buffer(token), Counted(0, null()), null_mut(), true);
        let status = calls.check(|minor| unsafe {
            let major = (calls.gss_init_sec_context)(
                minor,
                *credentials,
                context,
                *server,
                &oid(KERBEROS),
                FLAGS,
                0,
                none,
                &input,
                none,
                &mut output,
                none,
                none,
            );
            is_done = major != CONTINUE_NEEDED;
            major & !CONTINUE_NEEDED
        });
        let output = calls.take(output);
        status.map(|()| (output, is_done))
    }

    /// Signs a message, and encrypts it if asked. Says whether it is encrypted.
    pub(super) fn wrap(&mut self, message: &[u8], encrypt: bool) -> Result<(Vec<u8>, bool), Failure> {
        let (mut output, mut is_encrypted) = (Counted(0, null()), 0);
        let status = self.calls.check(|minor| unsafe {
            (self.calls.gss_wrap)(
                minor,
                self.context,
                encrypt.into(),
                0,
                &buffer(message),
                &mut is_encrypted,
                &mut output,
            )
        });
        let output = self.calls.take(output);
        status.map(|()| (output, is_encrypted != 0))
    }

    /// The message in a token, and whether it was encrypted. A token that is repeated or out of order fails.
    pub(super) fn unwrap(&mut self, token: &[u8]) -> Result<(Vec<u8>, bool), Failure> {
        let (mut output, mut is_encrypted) = (Counted(0, null()), 0);
        let status = self.calls.check(|minor| unsafe {
            (self.calls.gss_unwrap)(minor, self.context, &buffer(token), &mut output, &mut is_encrypted, null_mut())
        });
        let output = self.calls.take(output);
        status.map(|()| (output, is_encrypted != 0))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: each of these calls accepts a null handle.
        unsafe {
            (self.calls.gss_delete_sec_context)(&mut 0, &mut self.context, null_mut());
            (self.calls.gss_release_cred)(&mut 0, &mut self.credentials);
            (self.calls.gss_release_name)(&mut 0, &mut self.client);
            (self.calls.gss_release_name)(&mut 0, &mut self.server);
        }
    }
}

impl Calls {
    fn check(&self, call: impl FnOnce(&mut u32) -> u32) -> Result<(), Failure> {
        let mut minor = 0;
        let major = call(&mut minor);
        if major == 0 {
            return Ok(());
        }
        let ((code, kind), mut text) = (if minor == 0 { (major, 1) } else { (minor, 2) }, Counted(0, null()));
        // SAFETY: only writes to the places that it is given.
        unsafe { (self.gss_display_status)(&mut 0, code, kind, null(), &mut 0, &mut text) };
        let text = String::from_utf8_lossy(&self.take(text)).trim_end_matches('\0').to_owned();
        Err(Failure::Status { major, minor: minor.cast_signed(), text })
    }

    /// Copies and frees a buffer that the library filled.
    fn take(&self, mut filled: Buffer) -> Vec<u8> {
        if filled.1.is_null() {
            return Vec::new();
        }
        // SAFETY: the library allocated this many bytes, and they are not used after their release.
        unsafe {
            let bytes = std::slice::from_raw_parts(filled.1, filled.0).to_vec();
            (self.gss_release_buffer)(&mut 0, &mut filled);
            bytes
        }
    }
}

fn buffer(bytes: &[u8]) -> Buffer {
    Counted(bytes.len(), bytes.as_ptr())
}

fn oid(bytes: &'static [u8]) -> Oid {
    Counted(bytes.len() as u32, bytes.as_ptr())
}
