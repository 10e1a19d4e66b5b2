//! The comparison as a live page.
//!
//! All state is here, and the browser only shows it. The page sends an edit, which makes a new review. That is the
//! text of a scenario and the arguments of `compare`, which are read back as the command would read them.

mod answers;
mod desk;
mod downloads;
mod guard;
mod history;
mod origin;
mod page;
mod replies;
mod review;
mod routes;
mod sizes;
mod store;
mod upload;

use std::path::PathBuf;

pub use origin::PageSource;

use crate::error::{Result, error};
use crate::limits;
use crate::system::loopback;
use guard::Token;
use routes::Site;

/// Answers the page on other threads until the process ends, and returns its address.
/// The page's work is kept in `state_folder`. Without one, the page says why it is not.
pub fn start(origin: PageSource, state_folder: Result<PathBuf>, port: Option<u16>) -> Result<String> {
    let token = Token::new()?;
    let path = token.path();
    let site = Site::new(origin, state_folder)?;
    // One byte past the limit shows that a file is too large.
    let address = loopback::listen(port, limits::UPLOAD_BYTES + 1, move |request| {
        guard::with_policy(match guard::admit(request, &token) {
            Ok(route) => site.answer(&route, request),
            Err(refusal) => replies::plain(http::StatusCode::FORBIDDEN, refusal),
        })
    });
    let address = address.map_err(|cause| {
        error!("cannot listen on port {}: {cause}", port.unwrap_or(0))
            .remedy("choose another with --port, or leave that out to get any free one")
    })?;
    Ok(format!("http://{address}{path}"))
}
