//! Attachments, which are encrypted and kept on WhatsApp's file servers.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use whatsapp_rust::download::{DownloadParams, Downloadable, MediaType};
use whatsapp_rust::media::{self, AudioOptions, DocumentOptions, ImageOptions};
use whatsapp_rust::prelude::*;
use whatsapp_rust::{ErrorChainExt, UploadOptions};

use crate::wire::{Attachment, Failure, Kind};

/// All that a download needs, so that it works after a restart.
#[derive(Serialize, Deserialize)]
struct Handle {
    class: Class,
    path: String,
    key: Vec<u8>,
    hash: Vec<u8>,
    encrypted_hash: Vec<u8>,
    length: u64,
}

/// The keys are derived differently for each.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Class {
    Image,
    Video,
    Audio,
    Document,
}

pub fn describe(message: &wa::Message) -> Option<Attachment> {
    let (file, class, kind, mime_type, name): (&dyn Downloadable, _, _, _, _) =
        if let Some(image) = message.image_message.as_option() {
            (image, Class::Image, Kind::Image, &image.mimetype, None)
        } else if let Some(audio) = message.audio_message.as_option() {
            let kind = if audio.ptt == Some(true) { Kind::Voice } else { Kind::File };
            (audio, Class::Audio, kind, &audio.mimetype, None)
        } else if let Some(video) = message.video_message.as_option() {
            (video, Class::Video, Kind::File, &video.mimetype, None)
        } else {
            let document = message.document_message.as_option()?;
            (document, Class::Document, Kind::File, &document.mimetype, document.file_name.clone())
        };
    let handle = Handle {
        class,
        // The sender chose it, and it is appended to a host's name.
        path: file.direct_path().filter(|path| path.starts_with('/'))?.into(),
        key: file.media_key()?.into(),
        hash: file.file_sha256()?.into(),
        encrypted_hash: file.file_enc_sha256()?.into(),
        length: file.file_length().unwrap_or_default(),
    };
    let handle = serde_json::to_string(&handle).ok()?;
    Some(Attachment { kind, name, mime_type: mime_type.clone(), size: file.file_length(), handle })
}

pub async fn download(client: &Client, handle: &str, max_bytes: u64) -> Result<String, Failure> {
    let Handle { class, path, key, hash, encrypted_hash, length } =
        serde_json::from_str(handle).map_err(|_| Failure::Refused("the attachment is unknown".into()))?;
    let media_type = match class {
        Class::Image => MediaType::Image,
        Class::Video => MediaType::Video,
        Class::Audio => MediaType::Audio,
        Class::Document => MediaType::Document,
    };
    let file = DownloadParams::encrypted(path, &key, &hash, &encrypted_hash, length, media_type);
    let bytes = client.download(&file).await.map_err(failure)?;
    if bytes.len() as u64 > max_bytes {
        return Err(Failure::Refused(format!("the file is larger than the limit of {max_bytes} bytes")));
    }
    Ok(BASE64_STANDARD.encode(bytes))
}

/// Returns the message that shows the file.
pub async fn upload(
    client: &Client,
    kind: Kind,
    name: String,
    mime_type: String,
    encoded: &str,
) -> Result<wa::Message, Failure> {
    let bytes = BASE64_STANDARD.decode(encoded).map_err(|error| Failure::Refused(error.to_string()))?;
    let media_type = match kind {
        Kind::Image => MediaType::Image,
        Kind::Voice => MediaType::Audio,
        Kind::File => MediaType::Document,
    };
    let uploaded = client.upload(bytes, media_type, UploadOptions::default()).await.map_err(failure)?;
    let mimetype = Some(mime_type);
    Ok(match kind {
        Kind::Image => media::image_message(uploaded, ImageOptions { mimetype, ..Default::default() }),
        Kind::Voice => media::audio_message(uploaded, AudioOptions { ptt: Some(true), ..Default::default() }),
        Kind::File => media::document_message(
            uploaded,
            DocumentOptions { mimetype, file_name: Some(name), ..Default::default() },
        ),
    })
}

/// The library's own words are left out, because they may hold an address with a token.
fn failure(error: anyhow::Error) -> Failure {
    let error: &(dyn std::error::Error + 'static) = error.as_ref();
    match error.http_status() {
        Some(404 | 410) => Failure::Refused("WhatsApp no longer has the file".into()),
        Some(status @ (400 | 413 | 415)) => {
            Failure::Refused(format!("WhatsApp's file server answered {status}"))
        }
        _ => Failure::Unavailable("the file did not get through to or from WhatsApp's file server".into()),
    }
}
