//! The servers of a scenario, with another number of tools.

use crate::catalog::{Catalog, MEDIAN_TOOL_TOKENS};
use crate::scenario::Server;

/// New catalogs with `total` tools in all, each after its server's name. They keep the servers' present proportions,
/// by cutting or repeating each one's own tools.
pub fn resize(servers: &[Server], total: usize) -> Vec<(String, Catalog)> {
    let with_tools = || servers.iter().filter(|server| !server.connection.fails && !server.catalog.tools.is_empty());
    let present: usize = with_tools().map(|server| server.catalog.tools.len()).sum();
    if present == 0 {
        return vec![("swept".into(), Catalog::synthetic(total as u32, MEDIAN_TOOL_TOKENS))];
    }
    let (mut seen, mut given) = (0, 0);
    let resized = |server: &Server| {
        let own = &server.catalog.tools;
        seen += own.len();
        let share = (seen as u64 * total as u64).div_ceil(present as u64) as usize - given;
        given += share;
        let copy = |i: usize| {
            let mut tool = own[i % own.len()].clone();
            if i >= own.len() {
                tool.name = format!("{}_{}", tool.name, i / own.len() + 1);
            }
            tool
        };
        let instructions = server.catalog.instructions.clone().filter(|_| share > 0);
        (server.name.clone(), Catalog { tools: (0..share).map(copy).collect(), instructions, ..Catalog::default() })
    };
    with_tools().map(resized).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resizing_keeps_the_servers_proportions() {
        let servers = [1, 3].map(|tools| Server::new("s", Catalog::synthetic(tools, 9).into()));
        assert_eq!(resize(&servers, 40).iter().map(|(_, catalog)| catalog.tools.len()).collect::<Vec<_>>(), [10, 30]);
    }
}
