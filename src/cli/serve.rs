//! `serve`: the comparison as a live page.

use std::path::PathBuf;

use super::{output, scenarios};
use crate::answers::GateStatus;
use crate::error::Result;
use crate::serve::{self, PageSource};
use crate::system::loopback;

#[derive(clap::Args)]
pub struct ServeArgs {
    /// A scenario file, which is never changed [default: start from the presets]
    pub scenario: Option<PathBuf>,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,
    /// Print the page's address, and do not open a browser
    #[arg(long)]
    pub no_open: bool,
}

pub fn run(args: &ServeArgs) -> Result<GateStatus> {
    let origin = match &args.scenario {
        Some(path) => PageSource::of_file(path, scenarios::read(path)?)?,
        None => PageSource::of_presets()?,
    };
    let url = serve::start(origin, args.port)?;
    output::print(format!("{url}\n").as_bytes())?;
    output::to_stderr("Press Ctrl-C to stop. Download the scenario first if you want to keep it.\n");
    if !args.no_open {
        loopback::open_in_browser(&url);
    }
    // Other threads answer the page, and the handler of Ctrl-C ends the process.
    loop {
        std::thread::park();
    }
}
