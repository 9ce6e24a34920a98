//! Reaching a gateway over a line that is fit to carry a credential.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;

use ring::digest::{SHA256, digest};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme};
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_tungstenite::tungstenite::http::Uri;

use crate::client::{Stream, transport};
use crate::{ClientError, Options};

pub(crate) async fn dial(url: &str, options: &Options) -> Result<Box<dyn Stream>, ClientError> {
    let uri: Uri = url.parse().map_err(|_| ClientError::Address)?;
    let authority =
        uri.authority().filter(|authority| !authority.as_str().contains('@') && uri.query().is_none());
    let (secure, default_port, authority) = match (uri.scheme_str(), authority) {
        (Some("ws"), Some(authority)) if options.fingerprint.is_none() => (false, 80, authority),
        (Some("ws"), Some(_)) => return Err(ClientError::PinWithoutTls),
        (Some("wss"), Some(authority)) => (true, 443, authority),
        _ => return Err(ClientError::Address),
    };
    let host = authority.host().trim_matches(['[', ']']);
    let must_stay_here = !secure && !options.allow_cleartext;
    if must_stay_here && !host.eq_ignore_ascii_case("localhost") && !host.parse().is_ok_and(is_loopback) {
        return Err(ClientError::Cleartext);
    }
    let stream =
        TcpStream::connect((host, authority.port_u16().unwrap_or(default_port))).await.map_err(transport)?;
    if must_stay_here && !is_loopback(stream.peer_addr().map_err(transport)?.ip()) {
        return Err(ClientError::Cleartext);
    }
    stream.set_nodelay(true).map_err(transport)?;
    if !secure {
        return Ok(Box::new(stream));
    }
    let name = ServerName::try_from(host.to_owned()).map_err(|_| ClientError::Address)?;
    let connector = connector(options.fingerprint).map_err(transport)?;
    match connector.connect(name, stream).await {
        Ok(stream) => Ok(Box::new(stream)),
        Err(error) => Err(match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(_)) if options.fingerprint.is_some() => {
                ClientError::WrongCertificate
            }
            Some(rustls::Error::InvalidCertificate(_)) => ClientError::UnknownCertificate(error),
            _ => transport(error),
        }),
    }
}

fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

fn connector(pin: Option<Fingerprint>) -> Result<TlsConnector, rustls::Error> {
    #[expect(deprecated, reason = "ring is the provider that Moltbot is built with")]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier: Arc<dyn ServerCertVerifier> = match pin {
        Some(fingerprint) => {
            Arc::new(Pinned { fingerprint, algorithms: provider.signature_verification_algorithms })
        }
        None => Arc::new(rustls_platform_verifier::Verifier::new(provider.clone())?),
    };
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}

/// The SHA-256 of a certificate. It is read as hex in any case, with or without colons and a `sha256` label.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    /// That of a certificate in DER form.
    pub fn of(certificate: &[u8]) -> Self {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(digest(&SHA256, certificate).as_ref());
        Self(bytes)
    }
}

impl FromStr for Fingerprint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.to_ascii_lowercase().replace(|c: char| c.is_whitespace() || ":=-".contains(c), "");
        let digits = text.trim_start_matches("sha256").trim_start_matches("fingerprint");
        hex::FromHex::from_hex(digits).map(Self).map_err(|_| "a fingerprint is a SHA-256: 64 hex digits")
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        fingerprint.to_string()
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

/// Accepts one certificate, whatever its names and dates, from a server that has its key.
#[derive(Debug)]
struct Pinned {
    fingerprint: Fingerprint,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if Fingerprint::of(certificate) == self.fingerprint {
            Ok(ServerCertVerified::assertion())
        } else {
            Err(CertificateError::ApplicationVerificationFailure.into())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
