//! An authority of a test's own, and certificates from it.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

/// In place of the machine's own configuration, whose extensions differ from one system to the next.
const CONFIGURATION: &str = "[req]
distinguished_name = name
[name]
[ca]
basicConstraints = critical, CA:TRUE
[holder]
basicConstraints = CA:FALSE
subjectAltName = DNS:localhost
";

/// `ca.pem`, and `server.pem` and `client.pem` with their `.key` files. They name `localhost`, and not its address.
pub struct Certificates(TempDir);

impl Certificates {
    pub fn generate() -> Self {
        let certificates = Self(TempDir::new().expect("cannot make a temporary folder"));
        fs::write(certificates.path("config"), CONFIGURATION).expect("cannot write the configuration");
        let request = |name| format!("req -config config -newkey rsa:2048 -nodes -keyout {name}.key -subj /CN={name}");
        certificates.openssl(&format!("{} -x509 -extensions ca -out ca.pem", request("ca")));
        for name in ["server", "client"] {
            certificates.openssl(&format!("{} -out request", request(name)));
            certificates.openssl(&format!(
                "x509 -req -in request -CA ca.pem -CAkey ca.key -CAcreateserial -sha256 \
                 -extfile config -extensions holder -out {name}.pem"
            ));
        }
        certificates
    }

    pub fn path(&self, file: &str) -> String {
        self.0.path().join(file).display().to_string()
    }

    fn openssl(&self, arguments: &str) {
        let output = Command::new("openssl").args(arguments.split(' ')).current_dir(&self.0).output();
        let output = output.expect("these tests need the openssl program");
        assert!(output.status.success(), "openssl {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
