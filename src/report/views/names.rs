use crate::claude_code::client::split_name;

/// Own names if all the tools are of one server, and otherwise full names.
pub(super) fn short_names(full_names: Vec<&str>) -> Vec<&str> {
    let (servers, own_names): (Vec<&str>, Vec<&str>) = full_names.iter().filter_map(|name| split_name(name)).unzip();
    let is_one_server = own_names.len() == full_names.len() && servers.iter().all(|server| *server == servers[0]);
    if is_one_server { own_names } else { full_names }
}
