//! The comparison as a live page.
//!
//! All state is here, and the browser only shows it. The page sends an edit, which makes a new review. That
//! is a scenario and a question, which go through the same comparison and the same views as `compare` does.

mod answers;
mod guard;
mod history;
mod origin;
mod page;
mod review;
mod routes;
mod upload;

pub use origin::PageSource;

use crate::error::{Result, error};
use crate::limits;
use crate::system::loopback;
use guard::Token;
use routes::Site;

/// Answers the page on other threads until the process ends, and returns its address.
pub fn start(origin: PageSource, port: Option<u16>) -> Result<String> {
    let token = Token::new()?;
    let path = token.path();
    let site = Site::new(origin)?;
    // One byte past the limit shows that a file is too large.
    let address = loopback::listen(port, limits::UPLOAD_BYTES + 1, move |request| {
        guard::with_policy(match guard::admit(request, &token) {
            Ok(route) => site.answer(&route, request),
            Err(refusal) => routes::refused(refusal),
        })
    });
    let address = address.map_err(|cause| {
        error!("cannot listen on port {}: {cause}", port.unwrap_or(0))
            .remedy("choose another with --port, or leave that out to get any free one")
    })?;
    Ok(format!("http://{address}{path}"))
}
