//! A device's Ed25519 key, and the signature by which a `connect` proves it.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Challenge, Connect};

/// A device's private key.
#[derive(Debug)]
pub struct Identity(Ed25519KeyPair);

impl Identity {
    /// A new key in PKCS #8 form, or `None` if the system has no randomness to give.
    pub fn generate() -> Option<Vec<u8>> {
        Ed25519KeyPair::generate_pkcs8(&SystemRandom::new()).ok().map(|key| key.as_ref().to_vec())
    }

    /// Reads a key in PKCS #8 form.
    pub fn from_pkcs8(key: &[u8]) -> Option<Self> {
        Ed25519KeyPair::from_pkcs8_maybe_unchecked(key).ok().map(Self)
    }

    /// The device's id.
    pub fn id(&self) -> String {
        id_of(self.0.public_key().as_ref())
    }

    /// Signs `connect`, which must otherwise be complete. The time is the gateway's, so clocks need not agree.
    pub fn sign(&self, connect: &Connect, challenge: &Challenge) -> DeviceProof {
        let mut proof = DeviceProof {
            id: self.id(),
            public_key: BASE64.encode(self.0.public_key()),
            signature: String::new(),
            signed_at: challenge.ts,
            nonce: Some(challenge.nonce.clone()),
        };
        // Every gateway accepts the second form.
        proof.signature = BASE64.encode(self.0.sign(proof.text(SignatureForm::V2, connect).as_bytes()));
        proof
    }
}

/// The `device` of a [`Connect`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeviceProof {
    /// The SHA-256 of the key, in lower-case hex.
    pub id: String,
    /// 32 bytes in unpadded base64url.
    pub public_key: String,
    /// 64 bytes in unpadded base64url.
    pub signature: String,
    /// Unix milliseconds.
    pub signed_at: u64,
    /// That of the [`Challenge`]. Only the first form has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nonce: Option<String>,
}

/// Which fields a signature covers. The wire does not say, so each is tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SignatureForm {
    /// The device, client, role, scopes, time and token. It can be replayed.
    V1,
    /// Those and the nonce.
    V2,
    /// Those, the platform and the device family.
    V3,
}

impl DeviceProof {
    /// Whether `id` is the hash of `public_key`.
    pub fn id_matches_key(&self) -> bool {
        BASE64.decode(&self.public_key).is_ok_and(|key| id_of(&key) == self.id)
    }

    /// The form in which the key signed `connect`, if it did. Freshness is for the caller to judge.
    pub fn verify(&self, connect: &Connect) -> Option<SignatureForm> {
        let key = UnparsedPublicKey::new(&ED25519, BASE64.decode(&self.public_key).ok()?);
        let signature = BASE64.decode(&self.signature).ok()?;
        let forms: &[_] = match self.nonce {
            Some(_) => &[SignatureForm::V3, SignatureForm::V2],
            None => &[SignatureForm::V1],
        };
        forms
            .iter()
            .copied()
            .find(|&form| key.verify(self.text(form, connect).as_bytes(), &signature).is_ok())
    }

    fn text(&self, form: SignatureForm, connect: &Connect) -> String {
        let Connect { client, role, scopes, auth, .. } = connect;
        let scopes = scopes.iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
        let token = auth.token.as_ref().or(auth.device_token.as_ref()).map_or("", String::as_str);
        let common =
            format!("{}|{}|{}|{role}|{scopes}|{}|{token}", self.id, client.id, client.mode, self.signed_at);
        let nonce = self.nonce.as_deref().unwrap_or_default();
        match form {
            SignatureForm::V1 => format!("v1|{common}"),
            SignatureForm::V2 => format!("v2|{common}|{nonce}"),
            SignatureForm::V3 => {
                let [platform, family] =
                    [&client.platform, client.device_family.as_deref().unwrap_or_default()]
                        .map(|field| field.trim().to_ascii_lowercase());
                format!("v3|{common}|{nonce}|{platform}|{family}")
            }
        }
    }
}

fn id_of(public_key: &[u8]) -> String {
    hex::encode(digest(&SHA256, public_key))
}
