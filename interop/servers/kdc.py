"""MIT's Kerberos server, with a realm of its own. It never looks a name up in DNS."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.process import output_of
from harness.server import HOST, free_port, program

from servers.site import Site, Variables, is_listening

REALM = "SKEP.TEST"
CLIENT = f"etl@{REALM}"


@contextmanager
def serve(site: Site) -> Iterator[Variables]:
    port, conf = free_port(), site.folder / "krb5.conf"
    conf.write_text(f"""\
[libdefaults]
default_realm = {REALM}
default_ccache_name = FILE:{site.folder}/no-tickets
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
udp_preference_limit = 1

[realms]
{REALM} = {{
  kdc = {HOST}:{port}
}}

[domain_realm]
localhost = {REALM}
""")
    (site.folder / "kdc.conf").write_text(f"""\
[realms]
{REALM} = {{
  kdc_listen = {HOST}:{port}
  kdc_tcp_listen = {HOST}:{port}
  database_name = {site.folder}/principals
  key_stash_file = {site.folder}/stash
}}

[logging]
kdc = STDERR
""")
    output_of(*_tool("kdb5_util", conf), "create", "-s", "-P", secrets.token_hex(12))
    keytab = _add_principals(conf, site.folder / "client.keytab", [CLIENT])
    with site.running([*_tool("krb5kdc", conf), "-n"], lambda: is_listening(port)):
        yield {"KRB5_CONFIG": str(conf), "SKEP_TEST_PRINCIPAL": CLIENT, "SKEP_TEST_KEYTAB": str(keytab)}


def keytab_for(site: Site, *principals: str) -> Path:
    """Creates principals such as `hive/localhost` for a server. Each can be given to one server only."""
    return _add_principals(Path(site.need("KRB5_CONFIG", "kdc")), site.folder / "server.keytab", list(principals))


def java_option(site: Site) -> str:
    """Java does not read KRB5_CONFIG."""
    return f"-Djava.security.krb5.conf={site.need('KRB5_CONFIG', 'kdc')}"


def _add_principals(conf: Path, keytab: Path, principals: list[str]) -> Path:
    for principal in principals:
        output_of(*_tool("kadmin.local", conf), "-q", f"addprinc -randkey {principal}")
        output_of(*_tool("kadmin.local", conf), "ktadd", "-k", keytab, principal)
    return keytab


def _tool(name: str, conf: Path) -> list[str]:
    files = [f"KRB5_CONFIG={conf}", f"KRB5_KDC_PROFILE={conf.with_name('kdc.conf')}"]
    return ["env", *files, program(name, "MIT Kerberos", "/usr/sbin")]
