//! `count`: the tokens of catalogs or texts.

use std::path::PathBuf;

use super::args::Output;
use crate::answers::GateStatus;
use crate::catalog::Partial;
use crate::error::Result;
use crate::report::views;
use crate::tokens::Tokenizer;
use crate::tools::count::{self, Content, Naming};

#[derive(clap::Args)]
pub struct CountArgs {
    /// Catalog files: saved tools/list replies, in any usual shape, or - for stdin
    #[arg(required = true)]
    pub files: Vec<PathBuf>,
    /// The model whose tokenizer to use
    #[arg(long)]
    pub model: Option<String>,
    /// What counts the tokens
    #[arg(long, ignore_case = true, default_value = "claude")]
    pub tokenizer: Tokenizer,
    /// The server in the tools' full names [default: the file's stem]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["bare", "text"])]
    pub server: Option<String>,
    /// Leave the tools' names as they are
    #[arg(long, conflicts_with = "text")]
    pub bare: bool,
    /// Count the files as plain text
    #[arg(long)]
    pub text: bool,
    /// Accept a list that ends with a cursor, and so lacks pages
    #[arg(long)]
    pub partial: bool,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &CountArgs) -> Result<GateStatus> {
    args.server.as_deref().map_or(Ok(()), crate::catalog::check_server_name)?;
    let options = count::CountOptions {
        model: args.model.clone(),
        tokenizer: args.tokenizer,
        naming: if args.bare { Naming::Bare } else { args.server.clone().map_or(Naming::FromFile, Naming::Server) },
        partial: if args.partial { Partial::Accept } else { Partial::Refuse },
        content: if args.text { Content::PlainText } else { Content::Catalogs },
    };
    let counts = count::count(&args.files, crate::files::read_input, &options)?;
    args.output.show(&counts, || views::count::count(&counts, options.content, args.output.detail()))?;
    Ok(GateStatus::Passes)
}
