//! An editor's prompt as a message for the gateway.

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource};
use moltbot_protocol::Attachment;
use url::Url;

use super::invalid;

/// Comes between what the owner typed and the texts that the editor sent along.
pub(super) const CONTEXT_HEADING: &str = "\n\n[From the editor, which may not have saved it:]";

#[derive(Default)]
pub(super) struct Prompt {
    pub text: String,
    pub attachments: Vec<Attachment>,
}

impl Prompt {
    /// Files are named where they were mentioned. Their texts go last, so that a command still comes first.
    pub fn of(blocks: Vec<ContentBlock>) -> Result<Self, Error> {
        let (mut prompt, mut context) = (Self::default(), String::new());
        for block in blocks {
            match block {
                ContentBlock::Text(block) => prompt.text.push_str(&block.text),
                ContentBlock::Image(image) => {
                    prompt.attach(image.uri.as_deref(), Some(image.mime_type), image.data)
                }
                ContentBlock::ResourceLink(link) => prompt.mention(&link.uri),
                ContentBlock::Resource(embedded) => match embedded.resource {
                    EmbeddedResourceResource::TextResourceContents(file) => {
                        prompt.mention(&file.uri);
                        context.push_str(&format!(
                            "\n<file name={:?}>\n{}\n</file>",
                            name(&file.uri),
                            file.text
                        ));
                    }
                    EmbeddedResourceResource::BlobResourceContents(file) => {
                        prompt.mention(&file.uri);
                        prompt.attach(Some(&file.uri), file.mime_type, file.blob);
                    }
                    _ => return Err(unsupported()),
                },
                _ => return Err(unsupported()),
            }
        }
        if !context.is_empty() {
            prompt.text.extend([CONTEXT_HEADING, &context]);
        }
        Ok(prompt)
    }

    fn mention(&mut self, uri: &str) {
        if self.text.ends_with(|last: char| !last.is_whitespace()) {
            self.text.push(' ');
        }
        self.text.push_str(&format!("`{}`", name(uri)));
    }

    fn attach(&mut self, uri: Option<&str>, mime_type: Option<String>, content: String) {
        self.attachments.push(Attachment { mime_type, file_name: uri.map(name), content });
    }
}

/// A file's path, which is what tools take, with any range of lines after a `#`. Other URIs stay as they are.
fn name(uri: &str) -> String {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file");
    let path = url.and_then(|url| {
        let lines = url.fragment().map(|lines| format!("#{lines}")).unwrap_or_default();
        Some(format!("{}{lines}", url.to_file_path().ok()?.display()))
    });
    path.unwrap_or_else(|| uri.to_owned())
}

fn unsupported() -> Error {
    invalid("a prompt can hold only text, images and files")
}
