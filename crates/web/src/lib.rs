//! The pages of `web/`, built and embedded.
//!
//! The binary hands [`file`] to the gateway, so that a change to a page does not recompile the gateway.

use include_dir::{Dir, include_dir};

static SITE: Dir<'_> = include_dir!("$ASSETS");

/// A built file, such as `index.html` or `app.js`.
pub fn file(path: &str) -> Option<&'static [u8]> {
    SITE.get_file(path).map(|file| file.contents())
}
