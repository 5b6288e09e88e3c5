//! Which proxy leads to the forge. The HTTP library would put `all_proxy` first, where git and curl put it last.

use std::collections::BTreeMap;

use ureq::Proxy;

use super::error::{ForgeError, Result};
use super::remote::Remote;

pub(super) fn find(remote: &Remote, env: &BTreeMap<String, String>) -> Result<Option<Proxy>> {
    let variable = |name: &str| {
        let mut values = [name.into(), name.to_uppercase()].into_iter().filter_map(|name| env.get(&name));
        values.find(|value| !value.trim().is_empty()).map(|value| value.trim())
    };
    let own = format!("{}_proxy", remote.site.scheme());
    let chosen = [own.as_str(), "all_proxy", "http_proxy"].into_iter().find_map(|name| Some((name, variable(name)?)));
    let Some((name, address)) = chosen.filter(|_| !remote.is_loopback()) else { return Ok(None) };
    // The address may hold a password, so it is not shown.
    let unusable = |_| ForgeError::Setup(format!("{name} is not the address of a proxy; correct or unset it"));
    let parsed = Proxy::new(address).map_err(unusable)?;
    let mut proxy = Proxy::builder(parsed.protocol()).host(parsed.host()).port(parsed.port());
    if let Some(username) = parsed.username() {
        proxy = proxy.username(username).password(parsed.password().unwrap_or_default());
    }
    for host in variable("no_proxy").unwrap_or_default().split(',').map(str::trim).filter(|host| !host.is_empty()) {
        // To git, a domain stands for the hosts in it too.
        proxy = proxy.no_proxy(host).no_proxy(&format!(".{host}"));
    }
    proxy.build().map(Some).map_err(unusable)
}
