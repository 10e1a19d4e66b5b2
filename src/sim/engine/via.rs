//! The round trips before a call through a gateway or a CLI.

use super::ask::Ask;
use super::{Engine, StepResult};
use crate::setup::{Route, ToolId};
use crate::sim::{RequestKind, Sent};
use crate::workload::session::Need;

impl<F: FnMut(&Sent)> Engine<'_, '_, F> {
    /// Takes one step towards calling a tool that is not reached directly.
    pub(super) fn open_route(&mut self, tool: ToolId, needs: &[Need]) -> StepResult {
        let sized = self.active.startup.sized;
        let Some(server) = sized.tool(tool).server else { return Ok(()) };
        let output = self.active.rules.search_output;
        match sized.servers[server].route {
            Route::Gateway { entry_tokens, .. } if !self.active.has_entry(server) => {
                self.send_short(Ask::new(RequestKind::Search, output));
                self.await_server_of(tool)?;
                self.active.load_entry(server, entry_tokens);
            }
            Route::Gateway { results, .. } => {
                let rediscovery = self.active.has_lost(tool);
                self.send_short(Ask { rediscovery, ..Ask::new(RequestKind::Search, output) });
                self.await_server_of(tool)?;
                self.look_up(server, results, needs);
            }
            Route::Cli(cli) => {
                self.send_short(Ask::new(RequestKind::Call, output));
                self.active.load_entry(server, cli.skill_tokens);
            }
            Route::Direct | Route::Agent(_) => {}
        }
        Ok(())
    }

    /// One request looks up every tool of the server that is needed next. Each look-up is taken to find its tool,
    /// and to fill its other results with those that follow it in the catalog.
    fn look_up(&mut self, server: usize, results: u32, needs: &[Need]) {
        let sized = self.active.startup.sized;
        let catalog = &sized.servers[server].tools;
        for need in needs {
            let place = need.tool as usize;
            if catalog.contains(&place) && !self.active.is_callable(need.tool) {
                let from_there = sized.usable(place..catalog.end).chain(sized.usable(catalog.start..place));
                from_there.take(results as usize).for_each(|tool| self.active.load_as_text(tool));
            }
        }
    }
}
