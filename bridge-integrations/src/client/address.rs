//! Addresses, and text that lands in them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use url::{Host, Position, Url};

/// Checks a project's address, for [`Target::check_address`].
///
/// ```
/// use bridge_integrations::client::check_address;
///
/// assert!(check_address("https://desk.example/api").is_ok());
/// assert!(check_address("desk.example:8470").is_err());
/// ```
///
/// # Errors
/// What is wrong with it, without quoting it.
///
/// [`Target::check_address`]: bridge_core::capability::Target::check_address
pub fn check_address(address: &str) -> Result<(), String> {
    let url = parse(address)?;
    if !url.username().is_empty() || url.password().is_some() {
        Err("it holds a user name or a password; give those as secrets".to_owned())
    } else if url.query().is_some() || url.fragment().is_some() {
        Err("paths are added to it, so it cannot have a `?` or a `#`".to_owned())
    } else {
        Ok(())
    }
}

pub(super) fn parse(address: &str) -> Result<Url, String> {
    match Url::parse(address) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            Err("it must start with http:// or https://".to_owned())
        }
        Err(error) => Err(format!("it is not a URL: {error}")),
    }
}

pub(super) fn without_account(url: &Url) -> Url {
    let mut url = url.clone();
    _ = url.set_username("").and(url.set_password(None));
    url
}

/// The scheme, the host and the port.
pub(super) fn origin(url: &Url) -> &str {
    &url[..Position::BeforePath]
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        None => false,
    }
}

/// Text as it may stand in a path segment or a query.
pub(crate) fn encode(text: &str) -> PercentEncode<'_> {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED)
}

/// Whether text can be a path segment. Those that cannot name another resource, however encoded.
pub(crate) fn is_segment(text: &str) -> bool {
    !matches!(text, "" | "." | "..")
}
