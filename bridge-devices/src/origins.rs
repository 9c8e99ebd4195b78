//! Where a device may go.

use bridge_core::device::Wanted;
use bridge_core::excerpt;
use url::Url;

/// The product's origin, the start page's, and those that the settings add.
#[derive(Debug, Clone)]
pub(crate) struct Origins {
    /// What a relative URL starts from.
    base: Option<Url>,
    permitted: Vec<String>,
}

/// `https://shop.example`, or `shop:` for a URL whose scheme is an app's own.
pub(crate) fn origin(url: &Url) -> String {
    match url.scheme() {
        "http" | "https" => url.origin().ascii_serialization(),
        scheme => format!("{scheme}:"),
    }
}

fn web(url: &str) -> Option<Url> {
    Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// The page that a device starts on: a URL, or a path under the project's address.
pub(crate) fn start_page(wanted: &Wanted) -> Result<Url, String> {
    let relay = wanted.relay.as_ref().map_or("", |url| url.expose());
    let relay: String = url::form_urlencoded::byte_serialize(relay.as_bytes()).collect();
    let rest = wanted.rest.replace("{{relay}}", &relay);
    let is_path = rest.is_empty() || rest.starts_with('/');
    let whole = if is_path { format!("{}{rest}", wanted.address) } else { rest };
    web(&whole)
        .ok_or_else(|| "its page is an http or https URL, or a path under the address".into())
}

impl Origins {
    pub(crate) fn new(wanted: &Wanted, more: &[String]) -> Result<Self, String> {
        let (start, address) = (start_page(wanted).ok(), web(&wanted.address));
        let mut permitted: Vec<String> = start.iter().chain(&address).map(origin).collect();
        for written in more {
            let url =
                Url::parse(written).map_err(|_| format!("`{}` is no origin", excerpt(written)))?;
            permitted.push(origin(&url));
        }
        permitted.dedup();
        Ok(Self { base: start.or(address), permitted })
    }

    pub(crate) fn hosts(&self) -> impl Iterator<Item = String> {
        self.permitted.iter().filter_map(|origin| Some(web(origin)?.host_str()?.to_owned()))
    }

    /// The whole URL, if it may be opened.
    pub(crate) fn permit(&self, url: &str) -> Result<Url, String> {
        let whole = Url::options().base_url(self.base.as_ref()).parse(url);
        let whole = whole.map_err(|error| format!("`{}` is no URL: {error}", excerpt(url)))?;
        if self.permitted.contains(&origin(&whole)) {
            return Ok(whole);
        }
        let (origin, permitted) = (excerpt(&origin(&whole)), self.permitted.join(", "));
        Err(format!("{origin} is not among the origins that the project permits: {permitted}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_products_origin_and_the_listed_ones_may_be_opened() {
        let wanted = Wanted::parse("browser:/shop/", "https://shop.example").unwrap();
        let origins = Origins::new(&wanted, &["app:".to_owned()]).unwrap();
        assert_eq!(origins.permit("cart").unwrap().as_str(), "https://shop.example/shop/cart");
        assert!(origins.permit("app://cart").is_ok());
        for url in ["//other.example", "http://shop.example", "javascript:go()", "file:///a"] {
            assert!(origins.permit(url).unwrap_err().contains("is not among"), "{url}");
        }
    }
}
