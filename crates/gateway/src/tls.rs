//! The gateway's certificate: the owner's, or one made on first use for clients to pin.

use std::error::Error as StdError;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use moltbot_config::Certificate;
use moltbot_protocol::Fingerprint;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tempfile::NamedTempFile;
use tokio_rustls::TlsAcceptor;

use crate::Error;

type Cause = Box<dyn StdError + Send + Sync>;

pub fn load(files: &Certificate) -> Result<(TlsAcceptor, Fingerprint), Error> {
    let Certificate { certificate, key, generate_if_absent } = files;
    // One file without the other is a mistake to report. A new pair would break every client's pin.
    if *generate_if_absent && !certificate.exists() && !key.exists() {
        generate(files).map_err(about(certificate))?;
    }
    let chain: Vec<_> =
        CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect).map_err(about(certificate))?;
    let fingerprint =
        Fingerprint::of(chain.first().ok_or("it holds no certificate").map_err(about(certificate))?);
    let private = PrivateKeyDer::from_pem_file(key).map_err(about(key))?;
    #[expect(deprecated, reason = "ring is the provider that Moltbot is built with")]
    let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private))
        .map_err(about(key))?;
    Ok((Arc::new(config).into(), fingerprint))
}

fn generate(files: &Certificate) -> Result<(), Cause> {
    let made = rcgen::generate_simple_self_signed(["localhost", "127.0.0.1", "::1"].map(String::from))?;
    create(&files.key, &made.signing_key.serialize_pem())?;
    create(&files.certificate, &made.cert.pem())
}

/// The file appears whole, with mode 0600.
fn create(path: &Path, text: &str) -> Result<(), Cause> {
    let folder = path.parent().unwrap_or(path);
    let mut folders = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(path)?;
    Ok(())
}

fn about<E: Into<Cause>>(path: &Path) -> impl FnOnce(E) -> Error {
    move |source| Error::Tls { path: path.into(), source: source.into() }
}
